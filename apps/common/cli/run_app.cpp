// Separates Kokkos's flags from the app's, and turns exceptions into messages and exit codes.
#include "common/cli/run_app.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "common/io/mapped_file.hpp"

namespace millrace::apps {

void parse_and_run(CLI::App& app, std::span<char* const> arguments,
                   const std::function<void(std::vector<std::string>)>& run) {
  std::vector<std::string> for_kokkos{arguments.front()};
  std::vector<const char*> own{arguments.front()};
  for (const char* argument : arguments.subspan(1)) {
    if (std::string_view(argument).starts_with("--kokkos-")) {
      for_kokkos.emplace_back(argument);
    } else {
      own.push_back(argument);
    }
  }
  app.parse(static_cast<int>(own.size()), own.data());
  run(std::move(for_kokkos));
  if (std::fflush(stdout) != 0) throw_errno("cannot write the report");
}

int print_error(const CLI::App& app, const std::exception& error, std::string_view prefix) {
  if (const auto* usage = dynamic_cast<const CLI::ParseError*>(&error)) {
    return app.exit(*usage) == 0 ? 0 : 2;
  }
  // The error must follow the report, even if both streams go to one file.
  std::ignore = std::fflush(stdout);
  fmt::print(stderr, "{}: {}{}\n", app.get_name(), prefix, error.what());
  if (dynamic_cast<const Interrupted*>(&error) != nullptr) return 4;
  return dynamic_cast<const NotConverged*>(&error) != nullptr ? 3 : 1;
}

int run_app(CLI::App& app, std::span<char* const> arguments,
            const std::function<void(std::vector<std::string>)>& run) {
  try {
    parse_and_run(app, arguments, run);
    return 0;
  } catch (const std::exception& error) {
    return print_error(app, error);
  }
}

}  // namespace millrace::apps

#include "common/command_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <millrace/runtime/detail/sizes.hpp>
#include <system_error>

#include "common/paths.hpp"

namespace millrace::apps {
namespace {

/// CLI11's own sizes take no fraction.
std::size_t parse_size(const std::string& text) {
  if (const auto bytes = millrace::detail::parse_size(text)) return *bytes;
  throw CLI::ValidationError("--memory-limit", "'" + text + "' is not a size such as 64MiB");
}

}  // namespace

CLI::Validator file_name() {
  return {[](const std::string& name) { return name.empty() ? "the file name is empty" : ""; }, ""};
}

CLI::Validator npy_or_png() {
  return {[](const std::string& name) -> std::string {
            const std::string extension = extension_of(name);
            if (extension == ".npy" || extension == ".png") return {};
            return fmt::format("'{}' must end in .npy or .png", name);
          },
          ""};
}

CLI::Validator decimal(Index least, Index most) {
  return {[=](std::string& text) -> std::string {
            Index value = 0;
            const auto [end, error] =
                std::from_chars(text.data(), text.data() + text.size(), value);
            if (error != std::errc{} || *end != '\0' || value < least || value > most) {
              return fmt::format("'{}' is not a whole number from {} to {}", text, least, most);
            }
            text = std::to_string(value);
            return {};
          },
          ""};
}

CLI::Validator real_number(double least, double most) {
  return {[=](const std::string& text) -> std::string {
            char* end = nullptr;
            const double value = std::strtod(text.c_str(), &end);
            if (!text.empty() && *end == '\0' && value >= least && value <= most) return {};
            return fmt::format("'{}' is not a number from {} to {}", text, least, most);
          },
          ""};
}

void CommonFlags::add_basics_to(CLI::App& app) {
  app.add_flag("--staged", staged, "Copy into separate buffers even without a GPU");
  app.add_flag("--json", json, "Print the result as one JSON object");
  app.footer("Flags that start with --kokkos- go to Kokkos; --kokkos-help lists them.");
}

void CommonFlags::add_limit_to(CLI::App& app) {
  app.add_option_function<std::string>(
         "--memory-limit", [this](const std::string& text) { memory_limit = parse_size(text); },
         "The most device memory to use, such as 64MiB")
      ->type_name("SIZE");
}

void CommonFlags::add_to(CLI::App& app) {
  add_limit_to(app);
  app.add_option("--trace", trace, "Write a timeline that Perfetto opens")
      ->type_name("FILE")
      ->check(file_name());
  add_basics_to(app);
}

Options CommonFlags::executor_options() const {
  return {.memory_limit = memory_limit,
          .staging = staged ? Staging::always : Staging::automatic,
          .trace = !trace.empty()};
}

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
  if (std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the report");
  }
}

int explain(const CLI::App& app, const std::exception& error, std::string_view prefix) {
  if (const auto* usage = dynamic_cast<const CLI::ParseError*>(&error)) {
    return app.exit(*usage) == 0 ? 0 : 2;
  }
  // The cause follows the report, also where both go to one file.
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
    return explain(app, error);
  }
}

}  // namespace millrace::apps

// Validators for command-line values, and the flags that several apps share.
#include "common/cli/flags.hpp"

#include <fmt/core.h>

#include <charconv>
#include <millrace/runtime/detail/parse_size.hpp>
#include <system_error>

#include "common/io/paths.hpp"

namespace millrace::apps {

CLI::Option* add_file(CLI::App& app, const std::string& flag, std::filesystem::path& path,
                      const std::string& help) {
  return app.add_option(flag, path, help)->type_name("FILE")->check([](const std::string& name) {
    return name.empty() ? "the file name is empty" : "";
  });
}

CLI::Option* add_size(CLI::App& app, const std::string& flag, std::size_t& bytes,
                      const std::string& help) {
  // CLI11's own parser of sizes accepts no fraction, such as 0.5GiB.
  const auto parse = [flag, &bytes](const std::string& text) {
    const auto size = millrace::detail::parse_size(text);
    if (!size) throw CLI::ValidationError(flag, "'" + text + "' is not a size such as 64MiB");
    bytes = *size;
  };
  return app.add_option_function<std::string>(flag, parse, help)->type_name("SIZE");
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
  add_size(app, "--memory-limit", memory_limit, "The most device memory to use, such as 64MiB");
}

void CommonFlags::add_to(CLI::App& app) {
  add_limit_to(app);
  add_file(app, "--trace", trace, "Write a timeline that Perfetto opens");
  add_basics_to(app);
}

Options CommonFlags::executor_options() const {
  return {.memory_limit = memory_limit,
          .staging = staged ? Staging::always : Staging::automatic,
          .trace = !trace.empty()};
}

}  // namespace millrace::apps

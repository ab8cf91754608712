#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <filesystem>
#include <functional>
#include <millrace/runtime/options.hpp>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace millrace::apps {

/// Refuses an empty name, as an unset shell variable gives.
CLI::Validator file_name();

/// A file name that ends in .npy or .png.
CLI::Validator npy_or_png();

/// A whole number from `least` to `most`. CLI11's own would read 010 as octal.
CLI::Validator decimal(Index least, Index most);

/// A finite number from `least` to `most`. CLI11's own range lets a NaN through.
CLI::Validator real_number(double least, double most);

/// The flags that the apps share.
struct CommonFlags {
  bool json = false;
  std::size_t memory_limit = 0;
  bool staged = false;
  std::filesystem::path trace;

  /// Adds `--json` and `--staged`.
  void add_basics_to(CLI::App& app);
  /// Adds `--memory-limit`.
  void add_limit_to(CLI::App& app);
  /// Adds all those, and `--trace`.
  void add_to(CLI::App& app);
  [[nodiscard]] Options executor_options() const;
};

/// Ends a run that has printed its result, but did not reach its tolerance.
class NotConverged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Ends a run that a signal has stopped, and that has saved a checkpoint.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Parses the command line, and calls `run` with the program's name and the `--kokkos-` flags.
void parse_and_run(CLI::App& app, std::span<char* const> arguments,
                   const std::function<void(std::vector<std::string>)>& run);

/// Prints what that threw, after `prefix`. Returns the exit code: 0 for `--help`, 2 for a wrong
/// command line, 3 for `NotConverged`, 4 for `Interrupted`, and otherwise 1.
int explain(const CLI::App& app, const std::exception& error, std::string_view prefix = {});

/// Both of these. Returns the exit code.
int run_app(CLI::App& app, std::span<char* const> arguments,
            const std::function<void(std::vector<std::string>)>& run);

}  // namespace millrace::apps

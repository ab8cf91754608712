#pragma once

#include <CLI/App.hpp>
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
  /// Adds those, and the flags that mean something only to chunked loops.
  void add_to(CLI::App& app);
  [[nodiscard]] Options executor_options() const;
};

/// Ends a run that has printed its result, but did not reach its tolerance.
class NotConverged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Parses the command line, and calls `run` with the program's name and the `--kokkos-` flags.
/// Returns the exit code: 0 on success, 2 for a wrong command line, 3 if `run` throws
/// `NotConverged`, and 1 if it throws anything else.
int run_app(CLI::App& app, std::span<char* const> arguments,
            const std::function<void(std::vector<std::string>)>& run);

}  // namespace millrace::apps

#pragma once

#include <CLI/App.hpp>
#include <filesystem>
#include <functional>
#include <millrace/runtime/options.hpp>
#include <span>
#include <string>
#include <vector>

namespace millrace::apps {

/// Refuses an empty name, as an unset shell variable gives.
CLI::Validator file_name();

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

/// Parses the command line, and calls `run` with the program's name and the `--kokkos-` flags.
/// Returns the exit code: 0 on success, 1 if `run` throws, and 2 for a wrong command line.
int run_app(CLI::App& app, std::span<char* const> arguments,
            const std::function<void(std::vector<std::string>)>& run);

}  // namespace millrace::apps

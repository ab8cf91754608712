// Helpers for parsing command lines with CLI11, and the flags that several apps share.
#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <filesystem>
#include <millrace/runtime/options.hpp>
#include <string>

namespace millrace::apps {

/// Adds a flag that takes a path. The flag rejects an empty path, as from an unset shell variable.
CLI::Option* add_file(CLI::App& app, const std::string& flag, std::filesystem::path& path,
                      const std::string& help);

/// Adds a flag that takes a number of bytes, such as 64MiB.
CLI::Option* add_size(CLI::App& app, const std::string& flag, std::size_t& bytes,
                      const std::string& help);

/// Accepts a file name that ends in .npy or .png.
CLI::Validator npy_or_png();

/// Accepts a whole number from `least` to `most`. CLI11's own parser would read 010 as octal.
CLI::Validator decimal(Index least, Index most);

/// Accepts a finite number from `least` to `most`. CLI11's own range check lets a NaN through.
CLI::Validator real_number(double least, double most);

struct CommonFlags {
  bool json = false;
  std::size_t memory_limit = 0;
  bool staged = false;
  std::filesystem::path trace;

  /// Adds `--json` and `--staged`.
  void add_basics_to(CLI::App& app);
  /// Adds `--memory-limit`.
  void add_limit_to(CLI::App& app);
  /// Adds `--json`, `--staged`, `--memory-limit` and `--trace`.
  void add_to(CLI::App& app);
  [[nodiscard]] Options executor_options() const;
};

}  // namespace millrace::apps

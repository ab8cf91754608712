#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <filesystem>
#include <millrace/runtime/options.hpp>
#include <string>

namespace millrace::apps {

/// A flag that takes a path. It refuses an empty one, as an unset shell variable gives.
CLI::Option* add_file(CLI::App& app, const std::string& flag, std::filesystem::path& path,
                      const std::string& help);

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

}  // namespace millrace::apps

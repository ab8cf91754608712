// The flags `--checkpoint`, `--checkpoint-every` and `--resume` of the grid apps.
#pragma once

#include <filesystem>
#include <initializer_list>

#include "common/cli/flags.hpp"

namespace millrace::apps {

struct CheckpointFlags {
  std::filesystem::path file;
  double interval = 600;
  std::filesystem::path resume;

  void add_to(CLI::App& app);

  /// Throws unless `file` can be written and would replace nothing but a checkpoint. `others` are
  /// the run's input and output files; empty paths are ignored.
  void check_file(std::initializer_list<std::filesystem::path> others) const;
};

}  // namespace millrace::apps

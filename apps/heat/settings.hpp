// The command line of millrace-heat.
#pragma once

#include <filesystem>
#include <millrace/core/index.hpp>
#include <optional>
#include <vector>

#include "common/cli/checkpoint_flags.hpp"
#include "common/cli/flags.hpp"

namespace millrace::heat {

struct Settings : apps::CommonFlags {
  /// `size` and `steps` are empty unless their flags are given.
  std::vector<Index> size;
  std::optional<Index> steps;
  std::filesystem::path input;
  std::filesystem::path output;
  std::filesystem::path frames;
  Index every = 100;
  apps::CheckpointFlags checkpoints;
};

}  // namespace millrace::heat

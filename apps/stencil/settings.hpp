// The command line of millrace-stencil.
#pragma once

#include <filesystem>
#include <millrace/core/index.hpp>
#include <vector>

#include "common/cli/flags.hpp"

namespace millrace::stencil {

struct Settings : apps::CommonFlags {
  std::vector<Index> size{256, 256, 256};
  std::filesystem::path input;
  std::filesystem::path output;
  int steps = 1;
  bool compare = false;
  bool plan = false;
};

}  // namespace millrace::stencil

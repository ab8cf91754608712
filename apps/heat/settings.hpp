#pragma once

#include <filesystem>
#include <millrace/core/index.hpp>
#include <vector>

#include "common/command_line.hpp"

namespace millrace::heat {

/// The command line of millrace-heat.
struct Settings : apps::CommonFlags {
  std::vector<Index> size{2000, 2000};
  Index steps = 500;
  std::filesystem::path input;
  std::filesystem::path output;
  std::filesystem::path frames;
  Index every = 100;
};

}  // namespace millrace::heat

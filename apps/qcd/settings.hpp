// The command line of millrace-qcd.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "common/cli/flags.hpp"

namespace millrace::qcd {

/// The largest number of sites along one direction.
inline constexpr Index longest_extent = 1'000'000;

struct Settings : apps::CommonFlags {
  std::vector<Index> size{16, 16, 16, 32};
  std::filesystem::path links, source;
  std::filesystem::path output, save_links, save_source;
  std::uint64_t seed = 1;
  int repeats = 3;
  bool pinned = false;
  bool no_plain = false;
  bool plan = false;
};

}  // namespace millrace::qcd

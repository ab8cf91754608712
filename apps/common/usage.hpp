#pragma once

#include <millrace/runtime/statistics.hpp>
#include <string>

#include "common/world.hpp"

namespace millrace::apps {

/// Where a grid solver ran, and what it took of the device.
struct Usage {
  int ranks = 1;
  /// Whether any rank did.
  bool streamed = false;
  /// The largest of any rank.
  std::size_t peak_bytes = 0;
  /// Totals over the ranks.
  std::size_t bytes_to_device = 0;
  std::size_t bytes_from_device = 0;

  /// From each rank's own figures. It is collective.
  static Usage of(World& world, bool streamed, const Statistics& statistics);

  /// Such as "3 ranks of Cuda".
  [[nodiscard]] std::string place() const;
  /// A line about the device's memory.
  [[nodiscard]] std::string memory_line() const;
};

}  // namespace millrace::apps

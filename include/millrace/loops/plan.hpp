#pragma once

/// \file
/// `Plan`, the summary of how a loop is split into chunks and how much device memory it uses.

#include <cstddef>
#include <iosfwd>
#include <millrace/core/direction.hpp>
#include <millrace/core/index.hpp>
#include <string>
#include <vector>

namespace millrace {

/// How a loop runs. The same shapes, options and device always give the same plan.
struct Plan {
  /// One streamed array. Windows that share elements are one array.
  struct Array {
    std::string label;
    Direction direction = Direction::to;
    /// The bytes that are copied to the device or from it, whichever is more.
    std::size_t bytes = 0;
    /// The number of device buffers for this array.
    int buffers = 0;
    /// The device memory of all its buffers.
    std::size_t device_bytes = 0;
  };

  std::string label;
  /// The loop index along which the range is split into chunks.
  int cut = 0;
  /// The iterations in a chunk, along that index.
  Index chunk = 0;
  /// The number of chunks.
  Index chunks = 0;
  int buffers = 0;
  std::size_t device_bytes = 0;
  /// The memory limit that applies, whether the user set it or the planner chose it.
  std::size_t memory_limit = 0;
  /// The streamed arrays. There are none if the loop runs in place.
  std::vector<Array> arrays;
  /// Whether this is a stage of a chain that cannot be fused with others, because its body captures
  /// a View, a pointer or a reference.
  bool holds_plain_memory = false;
};

/// Prints the plan for people to read.
std::ostream& operator<<(std::ostream& out, const Plan& plan);

}  // namespace millrace

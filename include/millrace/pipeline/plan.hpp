#pragma once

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
    /// The bytes that cross the link, in the direction that has more.
    std::size_t bytes = 0;
    int buffers = 0;
    /// The device memory of all its buffers.
    std::size_t device_bytes = 0;
  };

  std::string label;
  /// The loop index that is cut into chunks.
  int cut = 0;
  /// The iterations in a chunk, along that index.
  Index chunk = 0;
  Index chunks = 0;
  int buffers = 0;
  std::size_t device_bytes = 0;
  /// The limit in force, also when the planner chose it.
  std::size_t memory_limit = 0;
  /// Empty if the loop runs in place.
  std::vector<Array> arrays;
  /// It is a stage of a chain that shares no pass, as its body holds a View, a pointer or a
  /// reference.
  bool holds_plain_memory = false;
};

std::ostream& operator<<(std::ostream& out, const Plan& plan);

}  // namespace millrace

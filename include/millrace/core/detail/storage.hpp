#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <millrace/core/detail/strided_array.hpp>
#include <string>

namespace millrace::detail {

/// Who can reach an array, as far as its type tells.
enum class Placement : std::uint8_t { host, device, shared };

/// A user's array with its type erased.
struct Storage {
  StridedArray array;
  std::size_t alignment = 1;
  Placement placement = Placement::host;
  bool writable = false;
  std::string label;
  /// Keeps a View's allocation alive; null for data that the user keeps alive.
  std::shared_ptr<const void> owner;
};

}  // namespace millrace::detail

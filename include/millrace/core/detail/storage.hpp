#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <millrace/core/detail/strided_array.hpp>
#include <millrace/core/direction.hpp>
#include <string>
#include <typeinfo>

namespace millrace::detail {

/// Who can reach an array, as far as its type tells.
enum class Placement : std::uint8_t {
  host,
  device,
  shared,
  /// The device's copy of host data that is mapped.
  mapped,
};

struct Type;

/// What a loop needs to know of elements that have a mapper.
struct Nesting {
  /// Null for elements that travel as their bytes.
  const Type* type = nullptr;
  /// It is mapped for the whole loop, as these say, and is not streamed.
  bool held = false;
  Direction direction = Direction::tofrom;
  Modifiers modifiers = {};
};

/// A user's array with its type erased.
struct Storage {
  // Inline, these would be much of the code that a window costs to compile.
  Storage();
  Storage(const Storage& other);
  Storage(Storage&& other) noexcept;
  Storage& operator=(const Storage& other);
  Storage& operator=(Storage&& other) noexcept;
  ~Storage();

  StridedArray array;
  std::size_t alignment = 1;
  Placement placement = Placement::host;
  bool writable = false;
  std::string label;
  /// Keeps a View's allocation alive; null for data that the user keeps alive.
  std::shared_ptr<const void> owner;
  const std::type_info* owner_type = nullptr;
  std::size_t owner_bytes = 0;
  Nesting nesting;
};

}  // namespace millrace::detail

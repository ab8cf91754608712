#pragma once

/// \file
/// `Storage`, the type-erased description of a user's array that the compiled library works with.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <millrace/core/detail/strided_array.hpp>
#include <millrace/core/direction.hpp>
#include <string>
#include <typeinfo>

namespace millrace::detail {

/// Where an array's memory is, as far as its type tells.
enum class Placement : std::uint8_t {
  host,
  device,
  /// Managed memory, which both the host and the device can access.
  shared,
  /// The device's copy of host data that is mapped.
  mapped,
};

struct TypeDescriptor;

/// How a loop maps an array whose elements have a mapper, or the object of an `mr::mapped` handle.
struct Nesting {
  /// Null if the elements are copied byte by byte.
  const TypeDescriptor* type = nullptr;
  /// Whether the data is mapped for the whole loop, with `direction` and `modifiers`, instead of
  /// being streamed.
  bool mapped_whole = false;
  Direction direction = Direction::tofrom;
  Modifiers modifiers = {};
};

/// The modification flags of a DualView whose host and device Views are separate allocations.
/// millrace works on the host View.
class DualFlags {
 public:
  DualFlags() = default;
  DualFlags(const DualFlags&) = delete;
  DualFlags& operator=(const DualFlags&) = delete;
  virtual ~DualFlags() = default;

  [[nodiscard]] virtual bool need_sync_host() const = 0;
  /// \throws ArgumentError if a sync is needed and the elements are const.
  virtual void sync_host() = 0;
  virtual void modify_host() = 0;
};

/// A user's array with its type erased: its shape, its placement and what keeps it alive.
struct Storage {
  // These are out of line because they would otherwise be much of a window's compile time.
  Storage();
  Storage(const Storage& other);
  Storage(Storage&& other) noexcept;
  Storage& operator=(const Storage& other);
  Storage& operator=(Storage&& other) noexcept;
  ~Storage();

  StridedArray array;
  /// The user's index of the first element, which is nonzero only for an OffsetView. Only windows
  /// and messages apply it. All other code counts from zero.
  Indices origin = {};
  std::size_t alignment = 1;
  Placement placement = Placement::host;
  bool writable = false;
  std::string label;
  /// A copy of the View, which keeps its allocation alive, and that View's type and size. It is
  /// null for data that the user keeps alive.
  std::shared_ptr<const void> owner;
  const std::type_info* owner_type = nullptr;
  std::size_t owner_bytes = 0;
  /// Null unless the array is the host side of a DualView with two allocations.
  std::shared_ptr<DualFlags> dual;
  Nesting nesting;
};

}  // namespace millrace::detail

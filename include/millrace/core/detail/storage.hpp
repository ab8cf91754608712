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

/// The flags of a DualView whose two sides have memory of their own. The library uses its host
/// side.
class DualFlags {
 public:
  DualFlags() = default;
  DualFlags(const DualFlags&) = delete;
  DualFlags& operator=(const DualFlags&) = delete;
  virtual ~DualFlags() = default;

  [[nodiscard]] virtual bool need_sync_host() const = 0;
  /// \throws ArgumentError if that is needed, and the elements are const.
  virtual void sync_host() = 0;
  virtual void modify_host() = 0;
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
  /// The user's index of its first element. All but windows and messages count from zero.
  Indices origin = {};
  std::size_t alignment = 1;
  Placement placement = Placement::host;
  bool writable = false;
  std::string label;
  /// Keeps a View's allocation alive; null for data that the user keeps alive.
  std::shared_ptr<const void> owner;
  const std::type_info* owner_type = nullptr;
  std::size_t owner_bytes = 0;
  /// Null unless it is the host side of such a DualView.
  std::shared_ptr<DualFlags> dual;
  Nesting nesting;
};

}  // namespace millrace::detail

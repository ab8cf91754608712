#pragma once

#include <cstddef>
#include <millrace/runtime/detail/description.hpp>
#include <span>
#include <vector>

namespace millrace::detail {

/// The bytes of a block of structs as the device had them at the last copy, either way. A copy back
/// compares both sides with it, so the members that only the host has changed keep their values.
///
/// Only transfers touch the bytes, and those of one block run in order.
class StructSnapshot {
 public:
  /// An array of one type.
  struct Array {
    Interval host;
    const Type* type;
  };

  explicit StructSnapshot(Interval host);
  StructSnapshot(const StructSnapshot&) = delete;
  StructSnapshot& operator=(const StructSnapshot&) = delete;
  ~StructSnapshot();

  /// Call it in the order of the arrays' first addresses.
  void add_structs(const Array& array);
  /// The arrays that end after `address`, in order.
  [[nodiscard]] std::span<const Array> structs_from(Index address) const;

  /// The snapshot of the host's byte at `address`.
  [[nodiscard]] std::byte* at(Index address) const { return bytes_ + (address - host_.begin); }

  /// Writes to the host what has changed on the device, which holds `device` for the range `host`.
  /// A member that both sides have changed gets the device's value.
  void merge(Interval host, const std::byte* device) const;

 private:
  /// For a part of one word, in which both sides have changed something.
  void merge_members(Interval host, const std::byte* device) const;

  Interval host_;
  std::byte* bytes_;
  std::vector<Array> structs_;
};

/// The size of the number or pointer that has the byte at `offset` in a `type`; 0 if it is unknown.
Index member_bytes(const Type& type, Index offset);

/// The same for a number that the mapper of `object` lists, by itself or as a part of a member.
Index listed_number_bytes(const Type& type, std::byte* object, Index offset);

}  // namespace millrace::detail

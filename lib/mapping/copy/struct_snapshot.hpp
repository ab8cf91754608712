// The bytes of a block of structs as the device had them after the last copy in either direction.
#pragma once

#include <cstddef>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/descriptors.hpp>
#include <optional>
#include <span>
#include <vector>

namespace millrace::detail {

/// Both sides have changed a word whose members are unknown. All other data has been copied.
class MergeConflict : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// A download compares both sides with the snapshot, so members that only the host has changed keep
/// their values. Only transfers access the bytes, and those of one block run in order.
class StructSnapshot {
 public:
  /// An array of structs of one type.
  struct Array {
    Interval host;
    const TypeDescriptor* type;
  };

  explicit StructSnapshot(Interval host);
  StructSnapshot(const StructSnapshot&) = delete;
  StructSnapshot& operator=(const StructSnapshot&) = delete;
  ~StructSnapshot();

  /// Arrays must be added in the order of their first addresses.
  void add_structs(const Array& array);
  /// Returns the arrays that end after `address`, in order.
  [[nodiscard]] std::span<const Array> structs_from(Index address) const;

  /// Returns the saved copy of the byte at the host address `address`.
  [[nodiscard]] std::byte* at(Index address) const { return bytes_ + (address - host_.begin); }

  /// Writes the device's changes to the range `host`, given the downloaded bytes `device`. A member
  /// that both sides have changed gets the device's value. A word whose result would depend on
  /// unknown member boundaries stays as it is, also in the snapshot, and sets `conflict`.
  void merge(Interval host, const std::byte* device, std::optional<MergeConflict>& conflict) const;

 private:
  /// Merges member by member within one word, in which both sides have changed something. Returns
  /// false after a conflict.
  bool merge_members(Interval host, const std::byte* device,
                     std::optional<MergeConflict>& conflict) const;

  Interval host_;
  std::byte* bytes_;
  std::vector<Array> structs_;
};

/// Returns the size of the number or pointer at byte `offset` of a `type`, or 0 if it is unknown.
Index member_bytes(const TypeDescriptor& type, Index offset);

/// Does the same for a number that the mapper of `object` lists, alone or inside another member.
Index listed_number_bytes(const TypeDescriptor& type, std::byte* object, Index offset);

}  // namespace millrace::detail

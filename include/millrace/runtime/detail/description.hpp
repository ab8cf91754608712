#pragma once

/// \file
/// Types, mappers and clauses with their types erased, as the table of mapped data reads them.

#include <atomic>
#include <memory>
#include <millrace/core/detail/storage.hpp>
#include <millrace/core/direction.hpp>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>

namespace millrace::detail {

struct Context;
struct Type;

/// Types refer to each other through functions, as they may be recursive.
using TypeGetter = const Type& (*)();

/// One clause.
struct Part {
  enum class Kind : std::uint8_t {
    /// `section.count` objects at `data`, inside the object that is described.
    member,
    /// `section` of the array at `data`.
    pointer,
    /// The array `*storage`.
    elements,
    skipped,
  };

  Kind kind = Kind::member;
  Direction direction = Direction::tofrom;
  Modifiers modifiers = {};
  /// The objects are const, though what they own need not be.
  bool read_only = false;
  /// A container frees the array when it lets go of it.
  bool owned = false;
  Order order = Order::as_on_host;
  const Type* type = nullptr;
  std::byte* data = nullptr;
  /// Where the pointer or the member lies; null for a temporary.
  std::byte* slot = nullptr;
  /// The bytes that it takes there.
  Index slot_bytes = 0;
  Section section = {};
  const Storage* storage = nullptr;
  /// How many items are packed into the elements, as bits are into words; 0 if none are.
  Index packed_items = 0;
  std::string_view label = {};  // NOLINT(readability-redundant-member-init): g++ wants it.
};

/// Takes the clauses of one object, each valid during the call only.
class PartSink {
 public:
  virtual void add(const Part& part) = 0;

 protected:
  ~PartSink() = default;
};

/// How arrays of objects become their twins, and back.
struct Stages {
  /// Points at the first twin. The last owner releases them.
  std::shared_ptr<void> (*allocate)(const std::byte* host, Index count);
  void (*pack_to)(const std::byte* host, std::byte* twins, Index count);
  /// These two may be null.
  void (*unpack_to)(const Context& context, const std::byte* twins, std::byte* device, Index count);
  void (*pack_from)(const Context& context, const std::byte* twins, std::byte* device, Index count);
  void (*unpack_from)(const std::byte* twins, std::byte* host, Index count);
};

/// The values in a map of a struct's members, which has one byte for each byte of the struct.
struct MemberMap {
  /// Each byte of a number has this value plus the number's size.
  static constexpr unsigned char number = 0xA0;
  static constexpr unsigned char boolean = 1;
  static constexpr unsigned char pointer = 0xB8;
};

/// A type under one mapper.
struct Type {
  enum class Kind : std::uint8_t {
    /// Travels as its bytes.
    plain,
    /// A struct whose mapper lists members.
    described,
    /// Stands for one array, as a vector does. `attach` makes its device form.
    handle,
    /// Has a twin of another type, the one element of `reaches`, which is mapped in its place.
    twinned,
  };

  Kind kind = Kind::plain;
  Index bytes = 1;
  Index alignment = 1;
  const std::type_info* name = nullptr;
  bool is_class = false;
  /// It is not trivially copyable, so members that its mapper does not list may own something.
  bool may_own = false;
  /// It is a raw pointer, or its map of members has one.
  bool has_pointers = false;
  /// Its host bytes are no valid device form, even where memory is shared.
  bool differs = false;
  void (*describe)(std::byte* object, PartSink& sink) = nullptr;
  void (*attach)(const std::byte* object, const StridedArray& device, std::byte* image) = nullptr;
  const Stages* stages = nullptr;
  /// Returns its `MemberMap`. Null if the compiler cannot tell its members, as for private ones.
  const unsigned char* (*members)() = nullptr;
  /// The types in its clauses.
  std::span<const TypeGetter> reaches;

  /// Whether it, or any type that it leads to, `differs`.
  [[nodiscard]] bool converts() const;

  enum class Known : std::uint8_t { not_yet, no, yes };
  mutable std::atomic<Known> known_to_convert = Known::not_yet;
};

/// A clause of a region, an update or a loop, with all that it refers to.
struct Clause {
  Part part;
  std::string label;
  /// Keeps `part.storage` alive, or the copy of a handle at `part.data`.
  std::shared_ptr<const void> keep;
  /// Only takes hold of what is on the device anyway, as a window does.
  bool optional = false;
  /// The View, span or pointer that named the array, or the pointer of a window, unless that was a
  /// temporary. It may be gone before the array leaves the device.
  std::span<const std::byte> variable = {};  // NOLINT(readability-redundant-member-init)
};

}  // namespace millrace::detail

#pragma once

/// \file
/// Type-erased descriptions of mappers and clauses, which the compiled mapping code reads.

#include <atomic>
#include <memory>
#include <millrace/core/detail/storage.hpp>
#include <millrace/core/direction.hpp>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>

namespace millrace::detail {

struct ExecutorContext;
struct TypeDescriptor;

/// Descriptors refer to each other through functions, because a type may be recursive.
using TypeGetter = const TypeDescriptor& (*)();

/// One type-erased clause, such as `to(p, n)`, from a user's call or from a mapper.
struct ClauseDescriptor {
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
  /// The objects are const, although the arrays that they own need not be.
  bool read_only = false;
  /// The array belongs to a container, which frees it when it no longer refers to it.
  bool owned = false;
  Order order = Order::as_on_host;
  const TypeDescriptor* type = nullptr;
  std::byte* data = nullptr;
  /// The host address of the pointer or the member itself. It is null for a temporary.
  std::byte* slot = nullptr;
  /// The size of the pointer or the member at `slot`.
  Index slot_bytes = 0;
  Section section = {};
  const Storage* storage = nullptr;
  /// The number of values packed into the elements, as in a `std::vector<bool>`, or else 0.
  Index packed_items = 0;
  std::string_view label = {};  // NOLINT(readability-redundant-member-init): g++ wants it.
};

/// Receives the clauses that a mapper lists for one object. Each is valid only during `add`.
class ClauseSink {
 public:
  virtual void add(const ClauseDescriptor& desc) = 0;

 protected:
  ~ClauseSink() = default;
};

/// A mapper's functions that convert arrays of objects to twins (their device type) and back.
struct ConversionHooks {
  /// Returns a pointer to the first twin. Destroying its last copy releases the twins.
  std::shared_ptr<void> (*allocate)(const std::byte* host, Index count);
  void (*pack_to)(const std::byte* host, std::byte* twins, Index count);
  /// `unpack_to` and `pack_from` are null if the mapper does not define them.
  void (*unpack_to)(const ExecutorContext& context, const std::byte* twins, std::byte* device,
                    Index count);
  void (*pack_from)(const ExecutorContext& context, const std::byte* twins, std::byte* device,
                    Index count);
  void (*unpack_from)(const std::byte* twins, std::byte* host, Index count);
};

/// The byte values of a member map, which tells for each byte of a struct what member is there.
struct MemberMap {
  /// Each byte of a number has this value plus the number's size.
  static constexpr unsigned char number = 0xA0;
  static constexpr unsigned char boolean = 1;
  static constexpr unsigned char pointer = 0xB8;
};

/// A type together with the mapper that applies to it.
struct TypeDescriptor {
  enum class Kind : std::uint8_t {
    /// A type without a mapper, which is copied byte for byte.
    plain,
    /// A struct whose mapper lists members.
    described,
    /// A container-like type that refers to one array. `attach` makes its device form.
    handle,
    /// A type that is converted to a twin, which is mapped instead. `reaches[0]` is its type.
    twinned,
  };

  Kind kind = Kind::plain;
  Index bytes = 1;
  Index alignment = 1;
  const std::type_info* name = nullptr;
  bool is_class = false;
  /// The type is not trivially copyable, so members that its mapper omits may own memory.
  bool may_own = false;
  /// The type is a raw pointer, or its member map shows one.
  bool has_pointers = false;
  /// The host bytes are not a valid device form, even where memory is shared.
  bool differs = false;
  void (*describe)(std::byte* object, ClauseSink& sink) = nullptr;
  void (*attach)(const std::byte* object, const StridedArray& device, std::byte* form) = nullptr;
  const ConversionHooks* hooks = nullptr;
  /// Returns the member map. It is null if the members cannot be found, as when they are private.
  const unsigned char* (*members)() = nullptr;
  /// The types of the clauses that the mapper lists.
  std::span<const TypeGetter> reaches;

  /// Whether `differs` is set for this type or for any type that it reaches.
  [[nodiscard]] bool needs_conversion() const;

  enum class Known : std::uint8_t { not_yet, no, yes };
  mutable std::atomic<Known> known_to_convert = Known::not_yet;
};

/// A clause of a region, an update or a loop, which keeps alive what its descriptor refers to.
struct Clause {
  ClauseDescriptor descriptor;
  std::string label;
  /// Keeps alive `descriptor.storage`, or the copy of a container-like object at `descriptor.data`.
  std::shared_ptr<const void> keep;
  /// The clause maps nothing new, and only refers to data that is present. Windows work this way.
  bool optional = false;
  /// The bytes of the View, span, pointer or window pointer that named the array; empty for a
  /// temporary. The variable may be destroyed while the array is still mapped.
  std::span<const std::byte> variable = {};  // NOLINT(readability-redundant-member-init)
};

}  // namespace millrace::detail

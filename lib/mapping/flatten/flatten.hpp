// Flattens clauses: applies mappers recursively, to get flat lists of host ranges and of pointers.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "core/arithmetic.hpp"
#include "mapping/flatten/labels.hpp"
#include "mapping/table/transaction.hpp"

namespace millrace::detail {

/// An index into `FlattenedClauses::items`.
using ItemId = std::uint32_t;
inline constexpr ItemId no_item = std::numeric_limits<ItemId>::max();

/// How many entries ahead a loop prefetches, for data that was allocated in no particular order.
inline constexpr std::ptrdiff_t prefetch_distance = 16;

/// The combined directions and modifiers of the clauses on the path from a root to some data.
struct MapFlags {
  // These four are set if every clause on the path sets them.
  bool to : 1 = true;
  bool from : 1 = true;
  /// `from` sets this too, because a region cannot tell which elements kernels will write.
  bool upload_if_new : 1 = true;
  /// Like `from`, but it ignores the root clause and counts only the mappers' clauses.
  bool may_return : 1 = true;
  // The rest are set if any clause on the path sets them.
  bool always : 1 = false;
  bool present : 1 = false;
  /// Memory is shared, so only data that needs another form on the device gets a block.
  bool shared : 1 = false;
  /// No new block is created.
  bool optional : 1 = false;
  bool scratch : 1 = false;
  /// Fills the padding, so that `bits` can be compared.
  std::uint8_t unused : 7 = 0;

  [[nodiscard]] std::uint16_t bits() const { return std::bit_cast<std::uint16_t>(*this); }
  [[nodiscard]] MapFlags combined_with(const ClauseDescriptor& desc) const;
};

/// A range of host bytes that an operation maps or copies.
struct MapItem {
  enum class Role : std::uint8_t {
    /// An array or object that must be present on the device.
    allocation,
    /// Members to copy, within an allocation of structs. The copy skips attachments among them.
    struct_bytes,
    /// Objects that have twins.
    twinned,
  };
  enum class Form : std::uint8_t {
    contiguous,
    /// A strided array that gets a strided block, unless a dense block contains it.
    strided,
    /// A strided array in a dense block, which also has room for the gaps.
    with_gaps,
  };

  Interval host = {};
  /// It is null if the data is used in place or is absent.
  MappedBlock* block = nullptr;
  /// The allocation that contains these struct bytes, or that points to this allocation.
  ItemId parent = no_item;
  /// 1 + an index into `FlattenedClauses::shapes`, or 0 for a plain range.
  std::uint32_t shape = 0;
  Labels::Id label = 0;
  MapFlags flags = {};
  Role role = Role::allocation;
  Form form : 2 = Form::contiguous;
  /// Whether the range is copied. For an allocation of structs, its `struct_bytes` items are.
  bool has_data : 1 = false;
  bool owned : 1 = false;
  bool read_only : 1 = false;
  /// The data is used in place unless it is already in a block.
  bool optional : 1 = false;
  /// An update names this single number, so a download overwrites it even if the host changed it.
  bool is_number : 1 = false;
  std::uint8_t log_alignment = 0;
};

/// The layout and the owner of an item that is a View or a strided section.
struct ItemShape {
  StridedArray array;
  Order order = Order::as_on_host;
  std::shared_ptr<const void> owner = nullptr;
  std::shared_ptr<DualFlags> dual = nullptr;
};

/// Identifies the value of a pointer or a container: the word itself, or a hash of other sizes.
inline std::uint64_t fingerprint_of(const std::byte* data, std::size_t bytes) {
  std::uint64_t value = 0;
  if (bytes != sizeof(value))
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(data), bytes});
  std::memcpy(&value, data, sizeof(value));
  return value;
}

/// A pointer or a container-like object, which needs a different value on the device.
struct PointerField {
  /// The host address of the field. It is null for a temporary.
  std::byte* slot = nullptr;
  /// The container itself, or else the struct whose mapper lists the pointer, if there is one.
  std::byte* object = nullptr;
  const TypeDescriptor* type = nullptr;
  /// The bytes from the address in the pointer to the start of the target item.
  Index offset = 0;
  /// The fingerprint of the host bytes when the field was flattened.
  std::uint64_t fingerprint = 0;
  std::uint32_t bytes = 0;
  /// The allocation that contains the field, if that is known.
  ItemId allocation = no_item;
  ItemId target = no_item;
  /// The flags of the enclosing struct.
  MapFlags flags = {};

  [[nodiscard]] bool is_handle() const {
    return type != nullptr && type->kind == TypeDescriptor::Kind::handle;
  }
  /// A container whose type `differs` always counts as changed, as its bytes may not show its
  /// array.
  [[nodiscard]] bool is_unchanged() const {
    if (is_handle()) return !type->differs && fingerprint == fingerprint_of(object, bytes);
    return fingerprint == fingerprint_of(slot, bytes);
  }
};

/// One clause that the user passed, with the ranges of items and fields that it reaches.
struct Root {
  /// The index of the clause.
  std::size_t clause = 0;
  /// Its items are those in [first, end).
  ItemId first = 0;
  ItemId end = 0;
  /// Its nested pointer fields, which do not include `field`.
  std::size_t first_field = 0;
  std::size_t end_field = 0;
  /// The item that the clause itself names. It may be `no_item` for empty data.
  ItemId top = no_item;
  /// Points to `top`, or to the twins of `top`.
  PointerField field = {};
  const TypeDescriptor* type = nullptr;
};

/// A member that is not copied with its struct.
struct SkippedMember {
  Interval host;
  ItemId allocation;
  /// The mapper lists it with `alloc`, not with `skip`.
  bool scratch;
};

/// An allocation that needs a `StructSnapshot`: described structs, data with pointers, or one
/// object.
struct StructAllocation {
  ItemId allocation;
  const TypeDescriptor* type;
};

struct FlattenedClauses {
  PooledVector<MapItem> items;
  PooledVector<PointerField> fields;
  PooledVector<SkippedMember> skipped;
  PooledVector<StructAllocation> structs;
  std::vector<ItemShape> shapes;
  std::vector<Root> roots;
  Labels labels;
  /// The indices of the items in order of host address. `resolve` fills it.
  PooledVector<ItemId> order;
  /// `resolve` has met pinned memory among the absent items.
  bool has_pinned_data = false;

  /// Calls `visit` with the index of each item, in order of host address.
  template <class Visit>
  void in_order(const Visit& visit) const {
    for (std::ptrdiff_t at = 0; at < std::ssize(order); ++at) {
      if (at + prefetch_distance < std::ssize(order))
        __builtin_prefetch(&items[order[at + prefetch_distance]]);
      visit(order[at]);
    }
  }

  /// Returns the flags of the DualView that an item stands for, or null.
  [[nodiscard]] DualFlags* dual_of(const MapItem& item) const {
    return item.shape != 0 ? shapes[item.shape - 1].dual.get() : nullptr;
  }
  [[nodiscard]] StridedArray host_array(const MapItem& item) const;
  /// Returns the array through which kernels access a resolved item.
  [[nodiscard]] StridedArray device_array(const MapItem& item) const;
};

struct FlattenOptions {
  /// Whether to apply mappers to the members of the objects that the clauses name.
  bool deep = true;
  /// Whether the operation maps new data, so that missing twins are created.
  bool creates = false;
  /// Whether a `to` clause converts objects again whose twins already exist.
  bool updates = false;
  /// Treats a bad length as an empty array, as unmapping must work whatever the host has done.
  bool lenient = false;
  /// The executor shares the host's memory. Data that has a block follows `MappedBlock::shared`.
  bool shared = false;
  /// A larger array of structs cannot fit on the device, so its elements are not read.
  Index max_bytes = huge;
  /// It is called before any host data other than lengths and pointers is read.
  std::function<void()> wait_for_device = nullptr;
};

/// Applies the mappers breadth first, so that a long chain of pointers cannot overflow the stack.
/// \throws ArgumentError for a bad length or pointer.
FlattenedClauses flatten(std::span<const Clause> clauses, const FlattenOptions& options,
                         Transaction& transaction);

/// \throws ArgumentError if the clause itself has a bad length or pointer.
void check_section(const Clause& clause);

/// Calls `visit` with each clause that the mapper of `type` lists for `object`.
template <class Visit>
void for_each_clause(const TypeDescriptor& type, std::byte* object, const Visit& visit) {
  struct Sink final : ClauseSink {
    explicit Sink(const Visit& to_call) : call(&to_call) {}
    void add(const ClauseDescriptor& desc) override { (*call)(desc); }  // NOLINT(misc-no-recursion)
    const Visit* call;
  } sink(visit);
  type.describe(object, sink);
}

}  // namespace millrace::detail

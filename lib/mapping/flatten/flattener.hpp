// The state of one run of `flatten`, which flatten.cpp, structs.cpp and twins.cpp implement.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "mapping/flatten/flatten.hpp"

namespace millrace::detail {

inline constexpr Labels::Id no_label = std::numeric_limits<Labels::Id>::max();

/// Overlapping ranges of objects, found by an earlier attempt, that must share one array of twins.
using TwinRanges = std::vector<std::pair<const TypeDescriptor*, Interval>>;

/// The arrays of structs that have been flattened, which stops cycles. It is an open-addressing
/// hash set, because the nodes of a standard set would double the time to map a linked list.
class VisitedSet {
 public:
  struct Key {
    Interval host;
    const TypeDescriptor* type = nullptr;
    /// Encodes the size and the flags, as a visit with others does not count as a repeat.
    Index variant = 0;

    bool operator==(const Key&) const = default;
  };

  /// Returns false if the key was already in the set.
  bool add(const Key& key) {
    if (2 * count_ >= keys_.size()) {
      for (const Key& old :
           std::exchange(keys_, PooledVector<Key>(std::max<std::size_t>(8, 4 * count_)))) {
        if (old.type != nullptr) place_of(old) = old;
      }
    }
    Key& place = place_of(key);
    if (place.type != nullptr) return false;
    place = key;
    ++count_;
    return true;
  }

  void clear() {
    keys_.clear();
    count_ = 0;
  }

 private:
  Key& place_of(const Key& key) {
    const auto mixed = static_cast<std::uint64_t>(key.host.begin + (3 * key.host.end));
    std::size_t at = (mixed * 0x9E3779B97F4A7C15U) >> 32U;
    for (;; ++at) {
      Key& place = keys_[at & (keys_.size() - 1)];
      if (place.type == nullptr || place == key) return place;
    }
  }

  /// The size is a power of two.
  PooledVector<Key> keys_;
  std::size_t count_ = 0;
};

class Flattener {
 public:
  Flattener(const FlattenOptions& options, Transaction& transaction, TwinRanges& twin_ranges)
      : options_(&options), transaction_(&transaction), twin_ranges_(&twin_ranges) {}

  void add(const Clause& clause);

  FlattenedClauses result;
  /// Two arrays of twins made by this attempt overlap, so flattening must start again.
  bool must_restart = false;

 private:
  /// What a nested clause inherits from the clauses that lead to it.
  struct Origin {
    ItemId allocation = no_item;
    MapFlags flags;
    Labels::Id label = no_label;
    bool owned = false;
  };
  struct QueuedArray {
    ItemId allocation;
    const TypeDescriptor* type;
  };
  /// A range of bytes inside the object that is being flattened.
  struct MemberRange {
    enum class Kind : std::uint8_t { data, attachment };
    Interval host;
    MapFlags flags;
    Kind kind;
  };

  [[nodiscard]] ItemId next_item() const { return static_cast<ItemId>(result.items.size()); }

  ItemId push(const MapItem& item);
  /// Adds the items for the array of a clause, and returns a pointer field that leads to it.
  PointerField add_target(const ClauseDescriptor& desc, Origin origin);
  static bool needs_snapshot(const ClauseDescriptor& desc, Index count);
  MapItem make_item(const ClauseDescriptor& desc, const Origin& origin);
  /// Sets `top.flags.shared`. Data that is present keeps the mode that it was first mapped in.
  void choose_mode(MapItem& top, const TypeDescriptor& type);
  ItemId add_allocation(MapItem item, const TypeDescriptor& type, bool with_members);
  /// Adds objects that have twins, and returns the item for the allocation of the twins.
  ItemId add_twinned(MapItem item, const ClauseDescriptor& desc, bool is_root);
  MappedBlock* twins_for(const MapItem& item, const ClauseDescriptor& desc);
  PointerField add_container(const TypeDescriptor& type, std::byte* handle, Origin origin);
  void add_objects(QueuedArray queued);
  /// Adds the members of one object. Only its first `bytes` bytes belong to it, as for a base
  /// class.
  void add_object(const TypeDescriptor& type, std::byte* object, const Origin& origin,
                  Index bytes = huge);
  void add_member(const ClauseDescriptor& desc, const TypeDescriptor& owner, Interval host,
                  const Origin& outer);
  /// Whether the clause is a pointer to a plain array of a valid length, which is the common case.
  static bool is_simple(const ClauseDescriptor& desc, const Origin& outer);
  /// The fast path for such a clause. It does the work of `add_target` and `add_field`.
  void add_simple(const ClauseDescriptor& desc, const TypeDescriptor& owner, Interval host,
                  const Origin& outer);
  void add_range(Index begin, Index end, MapFlags flags, MemberRange::Kind kind);
  void add_field(PointerField field, std::byte* slot, const Origin& origin);
  /// Turns the member ranges of one object into `struct_bytes` items. An item extends over
  /// attachments and into the next object, so that an array of structs needs few of them.
  void add_struct_bytes(ItemId id, const MapItem& allocation);

  const FlattenOptions* options_;
  Transaction* transaction_;
  TwinRanges* twin_ranges_;
  const Clause* clause_ = nullptr;
  Root root_;
  PooledVector<QueuedArray> queue_;
  VisitedSet visited_;
  /// The members that the mappers of the objects in progress have listed, innermost object last.
  std::vector<Interval> listed_;
  std::vector<MemberRange> member_ranges_;
  std::vector<MemberRange*> in_order_;
  ItemId last_struct_bytes_ = no_item;
};

}  // namespace millrace::detail

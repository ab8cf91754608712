// The state of one run of `flatten`, which flatten.cpp, structs.cpp and twins.cpp implement.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/table/expansion.hpp"

namespace millrace::detail {

inline constexpr Labels::Id no_label = std::numeric_limits<Labels::Id>::max();

/// Overlapping ranges of objects, found by an earlier attempt, that must share one array of twins.
using TwinRanges = std::vector<std::pair<const Type*, Interval>>;

/// The arrays of structs that have been flattened, which stops cycles. It is an open-addressing
/// hash set, because the nodes of a standard set would double the time to map a linked list.
class VisitedSet {
 public:
  struct Key {
    Interval host;
    const Type* type = nullptr;
    /// Encodes the size and the flags, as a visit with others does not count as a repeat.
    Index variant = 0;

    bool operator==(const Key&) const = default;
  };

  /// Returns false if the key was already in the set.
  bool add(const Key& key) {
    if (2 * count_ >= keys_.size()) {
      for (const Key& old :
           std::exchange(keys_, Recycled<Key>(std::max<std::size_t>(8, 4 * count_)))) {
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
  Recycled<Key> keys_;
  std::size_t count_ = 0;
};

class Expander {
 public:
  Expander(const Expanding& options, Draft& transaction, TwinRanges& twin_ranges)
      : options_(&options), transaction_(&transaction), twin_ranges_(&twin_ranges) {}

  void add(const Clause& clause);

  Expansion result;
  /// Two arrays of twins made by this attempt overlap, so flattening must start again.
  bool must_restart = false;

 private:
  /// What a nested clause inherits from the clauses that lead to it.
  struct Origin {
    PieceId area = no_piece;
    Flow flow;
    Labels::Id label = no_label;
    bool owned = false;
  };
  struct Waiting {
    PieceId area;
    const Type* type;
  };
  /// A range of bytes inside the object that is being flattened.
  struct Stretch {
    enum class Kind : std::uint8_t { data, attachment };
    Interval host;
    Flow flow;
    Kind kind;
  };

  [[nodiscard]] PieceId next_item() const { return static_cast<PieceId>(result.pieces.size()); }

  PieceId push(const Piece& item);
  /// Adds the items for the array of a clause, and returns a pointer field that leads to it.
  Link add_target(const Part& desc, Origin origin);
  static bool needs_snapshot(const Part& desc, Index count);
  Piece make_item(const Part& desc, const Origin& origin);
  /// Sets `top.flags.shared`. Data that is present keeps the mode that it was first mapped in.
  void choose_mode(Piece& top, const Type& type);
  PieceId add_allocation(Piece item, const Type& type, bool with_members);
  /// Adds objects that have twins, and returns the item for the allocation of the twins.
  PieceId add_twinned(Piece item, const Part& desc, bool is_root);
  Block* twins_for(const Piece& item, const Part& desc);
  Link add_container(const Type& type, std::byte* handle, Origin origin);
  void add_objects(Waiting queued);
  /// Adds the members of one object. Only its first `bytes` bytes belong to it, as for a base
  /// class.
  void add_object(const Type& type, std::byte* object, const Origin& origin, Index bytes = huge);
  void add_member(const Part& desc, const Type& owner, Interval host, const Origin& outer);
  /// Whether the clause is a pointer to a plain array of a valid length, which is the common case.
  static bool is_simple(const Part& desc, const Origin& outer);
  /// The fast path for such a clause. It does the work of `add_target` and `add_field`.
  void add_simple(const Part& desc, const Type& owner, Interval host, const Origin& outer);
  void add_range(Index begin, Index end, Flow flags, Stretch::Kind kind);
  void add_field(Link field, std::byte* slot, const Origin& origin);
  /// Turns the member ranges of one object into `struct_bytes` items. An item extends over
  /// attachments and into the next object, so that an array of structs needs few of them.
  void add_struct_bytes(PieceId id, const Piece& allocation);

  const Expanding* options_;
  Draft* transaction_;
  TwinRanges* twin_ranges_;
  const Clause* clause_ = nullptr;
  Root root_;
  Recycled<Waiting> queue_;
  VisitedSet visited_;
  /// The members that the mappers of the objects in progress have listed, innermost object last.
  std::vector<Interval> listed_;
  std::vector<Stretch> member_ranges_;
  std::vector<Stretch*> in_order_;
  PieceId last_struct_bytes_ = no_piece;
};

}  // namespace millrace::detail

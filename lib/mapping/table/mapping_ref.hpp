// A counted reference to a set of mapped blocks, with a record of the clauses that mapped them.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "mapping/flatten/flatten.hpp"

namespace millrace::detail {

/// The data pointer inside the View, window, span or pointer variable that a clause named.
struct ClauseVariable {
  Index address;
  /// The pointer's value when the data was mapped.
  Index value;
  /// An index into `MappingRef::roots`.
  std::size_t root;
  /// The value of a later variable at the same address, as when each loop iteration declares one.
  mutable Index successor = 0;
};

struct MappingRef {
  MappingRef() = default;
  /// Collects the blocks that `own_roots` reach, using a new `stamp`. Their counts do not change.
  MappingRef(std::shared_ptr<FlattenedClauses> flat, std::vector<Root> own_roots,
             std::uint64_t stamp)
      : record(std::move(flat)), roots(std::move(own_roots)) {
    if (roots.size() == record->roots.size()) blocks.reserve(record->items.size());
    for_each_item([&](const MapItem& item) {
      if (std::exchange(item.block->stamp, stamp) != stamp) blocks.push_back(item.block);
    });
  }

  /// Visits the items that have a block, in order of address where possible, which suits the cache.
  template <class Visit>
  void for_each_item(const Visit& visit) const {
    const auto visit_if_mapped = [&](ItemId id) {
      if (record->items[id].block != nullptr) visit(record->items[id]);
    };
    if (roots.size() == record->roots.size()) {
      record->in_order(visit_if_mapped);
      return;
    }
    for (const Root& root : roots) {
      for (ItemId id = root.first; id < root.end; ++id) visit_if_mapped(id);
    }
  }

  template <class Visit>
  void for_each_field(const Visit& visit) const {
    for (const Root& root : roots) {
      for (std::size_t l = root.first_field; l < root.end_field; ++l) visit(record->fields[l]);
    }
  }

  /// Whether all pointers and containers inside the mapped data are unchanged, so that `record` is
  /// still valid. It does not read the containers that the clauses named, which may be gone.
  [[nodiscard]] bool is_unchanged() const {
    // A field precedes the fields in its array, so the test stops before it reads a freed array.
    bool unchanged = complete;
    for_each_field(
        [&](const PointerField& field) { unchanged = unchanged && field.is_unchanged(); });
    return unchanged;
  }

  /// Each block occurs once.
  PooledVector<MappedBlock*> blocks;
  std::shared_ptr<FlattenedClauses> record;
  std::vector<Root> roots;
  /// A query may add one later.
  mutable std::vector<ClauseVariable> variables;
  /// It is false once blocks were unmapped separately, as `record` then omits some reachable data.
  bool complete = true;
};

}  // namespace millrace::detail

#pragma once

#include <memory>
#include <vector>

#include "runtime/table/expansion.hpp"

namespace millrace::detail {

/// The pointer in the View, window or span that a clause named, or the pointer that it named.
struct ClauseVariable {
  Index address;
  /// When the hold was taken.
  Index value;
  /// Its place in `Hold::roots`.
  std::size_t root;
  /// The value of a later variable at the same address, as when a loop declares one in each turn.
  mutable Index successor = 0;
};

/// One count on each of a set of blocks, with what was recorded when it was taken.
struct Hold {
  Hold() = default;
  /// For some of the roots of `expansion`. `stamp` is a new one. It leaves the counts to the
  /// caller.
  Hold(std::shared_ptr<Expansion> expansion, std::vector<Root> own_roots, std::uint64_t stamp);

  /// Visits those that have a block, by address if it can, which is kindest to the cache.
  template <class Visit>
  void for_each_piece(const Visit& visit) const {
    const auto visit_if_held = [&](PieceId id) {
      if (record->pieces[id].block != nullptr) visit(record->pieces[id]);
    };
    if (roots.size() == record->roots.size()) {
      record->in_order(visit_if_held);
      return;
    }
    for (const Root& root : roots) {
      for (PieceId id = root.first; id < root.end; ++id) visit_if_held(id);
    }
  }

  template <class Visit>
  void for_each_link(const Visit& visit) const {
    for (const Root& root : roots) {
      for (std::size_t l = root.first_link; l < root.end_link; ++l) visit(record->links[l]);
    }
  }

  /// Whether every pointer and handle in the mapped data is as it was, so that the record still
  /// holds. The handles that the clauses named are not among them, as they may be gone.
  [[nodiscard]] bool is_unchanged() const;

  /// No block twice.
  Recycled<Block*> blocks;
  std::shared_ptr<Expansion> record;
  std::vector<Root> roots;
  std::vector<ClauseVariable> variables;
  /// False once blocks were taken out, as the record then leaves out some of what is reached.
  bool complete = true;
};

}  // namespace millrace::detail

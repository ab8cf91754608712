// Implements `enter_data` and `exit_data`. Each object that enters gets an entry in the present
// table, an `UnscopedRef`, which `exit_data` looks up by address.
#include <algorithm>
#include <millrace/core/error.hpp>
#include <set>

#include "mapping/unmapping.hpp"
#include "mapping/variable_tracking.hpp"

namespace millrace::detail {
namespace {

using Entries = std::multimap<Index, UnscopedRef>;

const MapItem* top_of(const FlattenedClauses& flat, const Root& root) {
  const MapItem* const top = root.top != no_item ? &flat.items[root.top] : nullptr;
  return top != nullptr && top->block != nullptr && !top->host.empty() ? top : nullptr;
}

/// Roots that overlap, and so share one reference: a call changes each object's count only once.
struct Group {
  Interval top;
  const MappedBlock* block;
  std::vector<std::size_t> roots;
};

std::vector<Group> groups_of(const FlattenedClauses& flat) {
  std::vector<Group> single;
  for (std::size_t r = 0; r < flat.roots.size(); ++r) {
    if (const MapItem* top = top_of(flat, flat.roots[r])) {
      single.push_back({top->host, top->block, {r}});
    }
  }
  std::ranges::sort(single, {}, [](const Group& group) {
    return std::tuple(group.block, group.top.begin, group.roots.front());
  });
  std::vector<Group> groups;
  for (Group& next : single) {
    if (groups.empty() || groups.back().block != next.block ||
        groups.back().top.end <= next.top.begin) {
      groups.push_back(std::move(next));
      continue;
    }
    groups.back().top.end = std::max(groups.back().top.end, next.top.end);
    groups.back().roots.push_back(next.roots.front());
  }
  return groups;
}

/// Removes blocks from a reference and from its record.
void remove_blocks(MappingRef& ref, const std::set<MappedBlock*>& blocks) {
  ref.complete = false;
  std::erase_if(ref.blocks, [&](MappedBlock* block) { return blocks.contains(block); });
  for (const Root& root : ref.roots) {
    for (MapItem& item : std::span(ref.record->items).subspan(root.first, root.end - root.first)) {
      if (blocks.contains(item.block)) item.block = nullptr;
    }
  }
}

/// One call of `exit_data`. It finds the entries that the clauses name, and unmaps their blocks.
class ExitData {
 public:
  ExitData(const ExecutorContext& context, std::span<const Clause> clauses, Wait wait)
      : clauses_(clauses), op_(context, wait), entries_(&op_.state().unscoped), unmapping_(op_) {}

  Token run() {
    FlattenedClauses named = op_.flatten(clauses_, {.deep = false}, IfAbsent::ignore);
    for (const Group& group : groups_of(named)) {
      if (!leave_entries_at(group, named)) {
        for (const std::size_t r : group.roots) without_entry_.push_back(clauses_[r]);
      }
    }
    for (std::size_t r = 0; r < clauses_.size(); ++r) {
      const Root& root = named.roots[r];
      if (top_of(named, root) != nullptr || leave_entry_of_container(named, r)) continue;
      // This throws the error that says why, unless the data is empty or is used in place.
      op_.flatten(clauses_.subspan(r, 1), {.deep = false}, IfAbsent::fail);
    }
    for (const Leaving& one : leaving_) unmapping_.drop(one.entry->second.ref.blocks, one.discard);
    leave_parts();

    std::vector<Clause> returning;
    std::ranges::copy_if(clauses_, std::back_inserter(returning), is_returning);
    // Usually each clause has its own unchanged entry, and the clauses need no flattening again.
    const auto is_recorded = [](const Leaving& one) {
      return one.wanted != Unmapping::CopyBack::none && one.entry->second.ref.is_unchanged();
    };
    if (by_container_ || std::ssize(returning) != std::ranges::count_if(leaving_, is_recorded)) {
      current_ = op_.flatten(returning, {.lenient = true}, IfAbsent::ignore);
      unmapping_.request_current(current_);
    }
    for (const Leaving& one : leaving_) {
      if (one.wanted != Unmapping::CopyBack::none)
        unmapping_.request_recorded(one.entry->second.ref, one.wanted);
    }
    if (!unmapping_.error_message().empty())
      throw ArgumentError(unmapping_.error_message() + ", or use release");
    return unmapping_.finish([&] {
      for (const Leaving& one : leaving_) entries_->erase(one.entry);
      for (const auto& [entry, blocks] : parts_) {
        remove_blocks(entry->second.ref, blocks);
        if (entry->second.ref.blocks.empty()) entries_->erase(entry);
      }
    });
  }

 private:
  struct Leaving {
    Entries::iterator entry;
    bool discard;
    Unmapping::CopyBack wanted;
  };

  static bool is_returning(const Clause& clause) { return !clause.descriptor.modifiers.discard; }

  static Unmapping::CopyBack wanted_by(const Clause& clause) {
    if (!is_returning(clause)) return Unmapping::CopyBack::none;
    return clause.descriptor.modifiers.always ? Unmapping::CopyBack::all_always
                                              : Unmapping::CopyBack::all;
  }

  static bool is_entry_of(const UnscopedRef& entry, const Root& root, Interval top) {
    return entry.ref.roots.size() == 1 && entry.top == top && entry.ref.roots[0].type == root.type;
  }

  void leave(Entries::iterator entry, bool discard, Unmapping::CopyBack wanted, bool erase) {
    left_.insert(&entry->second);
    leaving_.push_back({entry, discard, wanted});
    if (erase) erased_.insert(entry->second.ref.blocks.begin(), entry->second.ref.blocks.end());
  }

  /// Leaves the latest entry for exactly this data, or else one that overlaps it. `erase` leaves
  /// all of them. Returns false if there is none.
  bool leave_entries_at(const Group& group, const FlattenedClauses& named) {
    const Root& root = named.roots[group.roots.front()];
    std::vector<Entries::iterator> found;
    for (auto entry = entries_->lower_bound(group.block->host.begin);
         entry != entries_->end() && entry->first < group.top.end; ++entry) {
      const MappingRef& ref = entry->second.ref;
      // Naming a section unmaps its plain array, but naming a member does not unmap its struct.
      const bool names_it = ref.roots.front().type->kind == TypeDescriptor::Kind::plain
                                ? group.top.overlaps(entry->second.top)
                                : group.top.contains(entry->second.top);
      if (names_it && !left_.contains(&entry->second) &&
          ref.record->items[ref.roots.front().top].block == group.block) {
        found.push_back(entry);
      }
    }
    if (found.empty()) return false;
    std::ranges::sort(found, std::greater{}, [&](Entries::iterator entry) {
      return std::pair(is_entry_of(entry->second, root, group.top), entry->second.serial);
    });
    if (!group.top.contains(found.front()->second.top) &&
        !left_by_section_.insert(group.block).second)
      return true;
    const auto any = [&](const auto& predicate) {
      return std::ranges::any_of(group.roots,
                                 [&](std::size_t r) { return predicate(clauses_[r]); });
    };
    const bool erase = any([](const Clause& clause) { return clause.descriptor.modifiers.erase; });
    for (const auto entry : std::span(found).first(erase ? found.size() : 1)) {
      const bool exact = group.roots.size() == 1 && is_entry_of(entry->second, root, group.top);
      leave(entry, !any(is_returning),
            exact ? wanted_by(clauses_[group.roots.front()]) : Unmapping::CopyBack::none, erase);
    }
    return true;
  }

  /// Leaves the entry of a reallocated container or a resized View, found by the object's address.
  bool leave_entry_of_container(const FlattenedClauses& named, std::size_t r) {
    const Root& root = named.roots[r];
    const Clause& clause = clauses_[r];
    if (!root.field.is_handle() || root.field.slot == nullptr) return false;
    const bool is_container = root.field.object == root.field.slot;
    const auto entry = std::ranges::find_if(*entries_, [&](const Entries::value_type& other) {
      const PointerField& field = other.second.ref.roots.front().field;
      if (field.slot != root.field.slot || field.type != root.field.type ||
          left_.contains(&other.second))
        return false;
      return is_container || (root.top != no_item &&
                              was_reallocated(other.first, named.items[root.top].host.begin));
    });
    if (entry == entries_->end()) return false;
    if (!is_container && is_returning(clause)) {
      FlattenedClauses& record = *entry->second.ref.record;
      throw ArgumentError(resize_error(record, record.items[entry->second.ref.roots.front().top]) +
                          ", or use release");
    }
    by_container_ = true;
    leave(entry, !is_returning(clause), wanted_by(clause), clause.descriptor.modifiers.erase);
    return true;
  }

  /// Unmaps whole blocks that were mapped as part of another object. Each is removed from the
  /// latest entry that has it, or with `erase` from all.
  void leave_parts() {
    std::set<MappedBlock*> once;
    std::set<MappedBlock*> copied_back;
    if (!without_entry_.empty()) {
      const FlattenedClauses parts =
          op_.flatten(without_entry_, {.lenient = true}, IfAbsent::ignore);
      for (std::size_t r = 0; r < parts.roots.size(); ++r) {
        for (ItemId id = parts.roots[r].first; id < parts.roots[r].end; ++id) {
          MappedBlock* const block = parts.items[id].block;
          if (block == nullptr || parts.items[id].host != block->host) continue;
          (without_entry_[r].descriptor.modifiers.erase ? erased_ : once).insert(block);
          if (is_returning(without_entry_[r])) copied_back.insert(block);
        }
      }
    }
    for (const Leaving& one : leaving_) {
      if (once.empty()) break;
      for (MappedBlock* const block : one.entry->second.ref.blocks) once.erase(block);
    }
    std::erase_if(erased_, [](const MappedBlock* block) { return block->ref_count == 0; });
    if (once.empty() && erased_.empty()) return;

    std::vector<Entries::iterator> others;
    for (auto entry = entries_->begin(); entry != entries_->end(); ++entry) {
      if (!left_.contains(&entry->second)) others.push_back(entry);
    }
    std::ranges::sort(others, std::greater{},
                      [](Entries::iterator entry) { return entry->second.serial; });
    for (const auto entry : others) {
      std::set<MappedBlock*> taken;
      for (MappedBlock* const& block : entry->second.ref.blocks) {
        if (once.erase(block) == 0 && !erased_.contains(block)) continue;
        taken.insert(block);
        unmapping_.drop({&block, 1}, !copied_back.contains(block));
      }
      if (!taken.empty()) parts_.emplace_back(entry, std::move(taken));
    }
  }

  std::span<const Clause> clauses_;
  MapOperation op_;
  Entries* entries_;
  FlattenedClauses current_;
  Unmapping unmapping_;
  std::vector<Leaving> leaving_;
  std::set<const UnscopedRef*> left_;
  /// The blocks of which a clause has named only a section.
  std::set<const MappedBlock*> left_by_section_;
  bool by_container_ = false;
  std::vector<Clause> without_entry_;
  std::set<MappedBlock*> erased_;
  std::vector<std::pair<Entries::iterator, std::set<MappedBlock*>>> parts_;
};

}  // namespace

Token enter_unscoped(const ExecutorContext& context, std::span<const Clause> clauses, Wait wait) {
  refuse_exit_clauses(clauses);
  if (is_no_op(context, clauses)) return {};
  const ProfilingRegion region("enter", first_label(clauses));
  MapOperation op(context, wait);
  const auto record = std::make_shared<FlattenedClauses>(op.flatten(clauses, {}, IfAbsent::create));
  op.plan_upload(*record, false);
  Entries entries;
  for (const Group& group : groups_of(*record)) {
    std::vector<Root> roots;
    roots.reserve(group.roots.size());
    for (const std::size_t r : group.roots) roots.push_back(record->roots[r]);
    MappingRef ref(record, std::move(roots), op.transaction().new_stamp());
    ref.variables = find_variables(clauses, ref);
    op.order_after(ref.blocks);
    entries.emplace(group.top.begin,
                    UnscopedRef{std::move(ref), group.top, op.transaction().new_stamp()});
  }
  return op.finish([&] {
    for (const auto& entry : entries) {
      for (MappedBlock* const block : entry.second.ref.blocks) ++block->ref_count;
    }
    op.state().unscoped.merge(entries);
  });
}

Token exit_unscoped(const ExecutorContext& context, std::span<const Clause> clauses, Wait wait) {
  if (is_no_op(context, clauses)) return {};
  const ProfilingRegion region("exit", first_label(clauses));
  return ExitData(context, clauses, wait).run();
}

}  // namespace millrace::detail

// Implements `enter_data` and `exit_data`. Each object that enters gets an entry in the present
// table, an `UnscopedRef`, which `exit_data` looks up by address.
#include <algorithm>
#include <millrace/core/error.hpp>
#include <set>

#include "runtime/table/departure.hpp"
#include "runtime/table/variables.hpp"

namespace millrace::detail {
namespace {

using Entries = std::multimap<Index, Entry>;

const Piece* top_of(const Expansion& flat, const Root& root) {
  const Piece* const top = root.top != no_piece ? &flat.pieces[root.top] : nullptr;
  return top != nullptr && top->block != nullptr && top->host.size() > 0 ? top : nullptr;
}

/// Roots that overlap, and so share one reference: a call changes each object's count only once.
struct Group {
  Interval top;
  const Block* block;
  std::vector<std::size_t> roots;
};

std::vector<Group> groups_of(const Expansion& flat) {
  std::vector<Group> single;
  for (std::size_t r = 0; r < flat.roots.size(); ++r) {
    if (const Piece* top = top_of(flat, flat.roots[r])) {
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
void remove_blocks(Hold& ref, const std::set<Block*>& blocks) {
  ref.complete = false;
  std::erase_if(ref.blocks, [&](Block* block) { return blocks.contains(block); });
  for (const Root& root : ref.roots) {
    for (Piece& item : std::span(ref.record->pieces).subspan(root.first, root.end - root.first)) {
      if (blocks.contains(item.block)) item.block = nullptr;
    }
  }
}

/// One call of `exit_data`. It finds the entries that the clauses name, and unmaps their blocks.
class ExitData {
 public:
  ExitData(const Context& context, std::span<const Clause> clauses, Wait wait)
      : clauses_(clauses), op_(context, wait), entries_(&op_.state().entries), unmapping_(op_) {}

  Token run() {
    Expansion named = op_.expand(clauses_, {.deep = false}, IfAbsent::ignore);
    for (const Group& group : groups_of(named)) {
      if (!leave_entries_at(group, named)) {
        for (const std::size_t r : group.roots) without_entry_.push_back(clauses_[r]);
      }
    }
    for (std::size_t r = 0; r < clauses_.size(); ++r) {
      const Root& root = named.roots[r];
      if (top_of(named, root) != nullptr || leave_entry_of_container(named, r)) continue;
      // This throws the error that says why, unless the data is empty or is used in place.
      op_.expand(clauses_.subspan(r, 1), {.deep = false}, IfAbsent::fail);
    }
    for (const Leaving& one : leaving_) unmapping_.drop(one.entry->second.hold.blocks, one.discard);
    leave_parts();

    std::vector<Clause> returning;
    std::ranges::copy_if(clauses_, std::back_inserter(returning), is_returning);
    // Usually each clause has its own unchanged entry, and the clauses need no flattening again.
    const auto is_recorded = [](const Leaving& one) {
      return one.wanted != Departure::Wanted::none && one.entry->second.hold.is_unchanged();
    };
    if (by_container_ || std::ssize(returning) != std::ranges::count_if(leaving_, is_recorded)) {
      current_ = op_.expand(returning, {.lenient = true}, IfAbsent::ignore);
      unmapping_.current(current_);
    }
    for (const Leaving& one : leaving_) {
      if (one.wanted != Departure::Wanted::none)
        unmapping_.recorded(one.entry->second.hold, one.wanted);
    }
    if (!unmapping_.complaint().empty())
      throw ArgumentError(unmapping_.complaint() + ", or use release");
    return unmapping_.finish([&] {
      for (const Leaving& one : leaving_) entries_->erase(one.entry);
      for (const auto& [entry, blocks] : parts_) {
        remove_blocks(entry->second.hold, blocks);
        if (entry->second.hold.blocks.empty()) entries_->erase(entry);
      }
    });
  }

 private:
  struct Leaving {
    Entries::iterator entry;
    bool discard;
    Departure::Wanted wanted;
  };

  static bool is_returning(const Clause& clause) { return !clause.part.modifiers.discard; }

  static Departure::Wanted wanted_by(const Clause& clause) {
    if (!is_returning(clause)) return Departure::Wanted::none;
    return clause.part.modifiers.always ? Departure::Wanted::all_always : Departure::Wanted::all;
  }

  static bool is_entry_of(const Entry& entry, const Root& root, Interval top) {
    const Root& entered = entry.hold.roots.front();
    return entry.hold.roots.size() == 1 && entry.top == top && entered.type == root.type;
  }

  void leave(Entries::iterator entry, bool discard, Departure::Wanted wanted, bool erase) {
    left_.insert(&entry->second);
    leaving_.push_back({entry, discard, wanted});
    if (erase) erased_.insert(entry->second.hold.blocks.begin(), entry->second.hold.blocks.end());
  }

  /// Leaves the latest entry for exactly this data, or else one that overlaps it. `erase` leaves
  /// all of them. Returns false if there is none.
  bool leave_entries_at(const Group& group, const Expansion& named) {
    const Root& root = named.roots[group.roots.front()];
    std::vector<Entries::iterator> found;
    for (auto entry = entries_->lower_bound(group.block->host.begin);
         entry != entries_->end() && entry->first < group.top.end; ++entry) {
      const Hold& ref = entry->second.hold;
      // Naming a section unmaps its plain array, but naming a member does not unmap its struct.
      const bool names_it = ref.roots.front().type->kind == Type::Kind::plain
                                ? group.top.overlaps(entry->second.top)
                                : group.top.contains(entry->second.top);
      if (names_it && !left_.contains(&entry->second) &&
          ref.record->pieces[ref.roots.front().top].block == group.block) {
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
    const bool erase = any([](const Clause& clause) { return clause.part.modifiers.erase; });
    for (const auto entry : std::span(found).first(erase ? found.size() : 1)) {
      const bool exact = group.roots.size() == 1 && is_entry_of(entry->second, root, group.top);
      leave(entry, !any(is_returning),
            exact ? wanted_by(clauses_[group.roots.front()]) : Departure::Wanted::none, erase);
    }
    return true;
  }

  /// Leaves the entry of a reallocated container or a resized View, found by the object's address.
  bool leave_entry_of_container(const Expansion& named, std::size_t r) {
    const Root& root = named.roots[r];
    const Clause& clause = clauses_[r];
    if (!root.link.is_handle() || root.link.slot == nullptr) return false;
    const bool is_container = root.link.object == root.link.slot;
    const auto entry = std::ranges::find_if(*entries_, [&](const Entries::value_type& other) {
      const Link& field = other.second.hold.roots.front().link;
      if (field.slot != root.link.slot || field.type != root.link.type ||
          left_.contains(&other.second))
        return false;
      return is_container || (root.top != no_piece &&
                              was_reallocated(other.first, named.pieces[root.top].host.begin));
    });
    if (entry == entries_->end()) return false;
    if (!is_container && is_returning(clause)) {
      Expansion& record = *entry->second.hold.record;
      throw ArgumentError(
          resize_complaint(record, record.pieces[entry->second.hold.roots.front().top]) +
          ", or use release");
    }
    by_container_ = true;
    leave(entry, !is_returning(clause), wanted_by(clause), clause.part.modifiers.erase);
    return true;
  }

  /// Unmaps whole blocks that were mapped as part of another object. Each is removed from the
  /// latest entry that has it, or with `erase` from all.
  void leave_parts() {
    std::set<Block*> once;
    std::set<Block*> copied_back;
    if (!without_entry_.empty()) {
      const Expansion parts = op_.expand(without_entry_, {.lenient = true}, IfAbsent::ignore);
      for (std::size_t r = 0; r < parts.roots.size(); ++r) {
        for (PieceId id = parts.roots[r].first; id < parts.roots[r].end; ++id) {
          Block* const block = parts.pieces[id].block;
          if (block == nullptr || parts.pieces[id].host != block->host) continue;
          (without_entry_[r].part.modifiers.erase ? erased_ : once).insert(block);
          if (is_returning(without_entry_[r])) copied_back.insert(block);
        }
      }
    }
    for (const Leaving& one : leaving_) {
      if (once.empty()) break;
      for (Block* const block : one.entry->second.hold.blocks) once.erase(block);
    }
    std::erase_if(erased_, [](const Block* block) { return block->holders == 0; });
    if (once.empty() && erased_.empty()) return;

    std::vector<Entries::iterator> others;
    for (auto entry = entries_->begin(); entry != entries_->end(); ++entry) {
      if (!left_.contains(&entry->second)) others.push_back(entry);
    }
    std::ranges::sort(others, std::greater{},
                      [](Entries::iterator entry) { return entry->second.serial; });
    for (const auto entry : others) {
      std::set<Block*> taken;
      for (Block* const& block : entry->second.hold.blocks) {
        if (once.erase(block) == 0 && !erased_.contains(block)) continue;
        taken.insert(block);
        unmapping_.drop({&block, 1}, !copied_back.contains(block));
      }
      if (!taken.empty()) parts_.emplace_back(entry, std::move(taken));
    }
  }

  std::span<const Clause> clauses_;
  Call op_;
  Entries* entries_;
  Expansion current_;
  Departure unmapping_;
  std::vector<Leaving> leaving_;
  std::set<const Entry*> left_;
  /// The blocks of which a clause has named only a section.
  std::set<const Block*> left_by_section_;
  bool by_container_ = false;
  std::vector<Clause> without_entry_;
  std::set<Block*> erased_;
  std::vector<std::pair<Entries::iterator, std::set<Block*>>> parts_;
};

}  // namespace

Token enter_unscoped(const Context& context, std::span<const Clause> clauses, Wait wait) {
  refuse_exit_clauses(clauses);
  if (is_free(context, clauses)) return {};
  const ToolRegion region("enter", first_label(clauses));
  Call op(context, wait);
  const auto record = std::make_shared<Expansion>(op.expand(clauses, {}, IfAbsent::create));
  op.send(*record, false);
  Entries entries;
  for (const Group& group : groups_of(*record)) {
    std::vector<Root> roots;
    roots.reserve(group.roots.size());
    for (const std::size_t r : group.roots) roots.push_back(record->roots[r]);
    Hold ref(record, std::move(roots), op.draft().new_stamp());
    ref.variables = find_variables(clauses, ref);
    op.touch(ref.blocks);
    entries.emplace(group.top.begin, Entry{std::move(ref), group.top, op.draft().new_stamp()});
  }
  return op.finish([&] {
    for (const auto& entry : entries) {
      for (Block* const block : entry.second.hold.blocks) ++block->holders;
    }
    op.state().entries.merge(entries);
  });
}

Token exit_unscoped(const Context& context, std::span<const Clause> clauses, Wait wait) {
  if (is_free(context, clauses)) return {};
  const ToolRegion region("exit", first_label(clauses));
  return ExitData(context, clauses, wait).run();
}

}  // namespace millrace::detail

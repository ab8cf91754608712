// Decides what is copied back when data is unmapped, also after containers were swapped or resized.
#include "runtime/table/departure.hpp"

#include <algorithm>

#include "runtime/table/variables.hpp"

namespace millrace::detail {
namespace {

bool is_all_of_its_block(const Piece& item) {
  return item.form == Piece::Form::run && item.host == item.block->host;
}

bool keeps_a_view(const Block& block) {
  return block.kind != Block::Kind::twinned && block.extra && block.extra->owner;
}

/// Returns the blocks now in the containers of other references that first had the blocks `taken`.
std::set<Block*> swapped_for(std::set<Block*> taken, Table::State& state) {
  std::set<Block*> found;
  const auto visit = [&](const Hold& ref, const Link& field) {
    if (!field.is_handle() || field.target == no_piece) return;
    const Piece& target = ref.record->pieces[field.target];
    // A field that points to twins skips the item of their originals, which is the target's parent.
    const Piece* const parent =
        target.parent != no_piece ? &ref.record->pieces[target.parent] : nullptr;
    const bool is_twin = parent != nullptr && parent->role == Piece::Role::twinned;
    if (!target.owned || !taken.contains((is_twin ? *parent : target).block)) return;
    for_each_part(*field.type, field.object, [&](const Part& desc) {
      const Index first = address_of(desc.data);
      Index array = first;
      if (Block* const twins = state.blocks.find_twins(*desc.type, {first, first + 1}).block) {
        found.insert(twins);
        array = address_of(twins->device);
      }
      if (Block* const block = state.blocks.find(Interval{array, array + 1}).block)
        found.insert(block);
    });
  };
  // Repeat until nothing is added, as three or more containers may have rotated their arrays.
  for (std::size_t before = 0; std::exchange(before, taken.size()) != taken.size();) {
    for (const Hold* const ref : state.scopes) {
      for (const Root& root : ref->roots) visit(*ref, root.link);
      ref->for_each_link([&](const Link& field) { visit(*ref, field); });
    }
    for (const auto& entry : state.entries) {
      entry.second.hold.for_each_link([&](const Link& field) { visit(entry.second.hold, field); });
    }
    taken.insert(found.begin(), found.end());
  }
  return found;
}

}  // namespace

Departure::~Departure() {
  if (finished_) return;
  for (Block* const block : dropped_) ++block->holders;
}

void Departure::drop(std::span<Block* const> blocks, bool discard) {
  if (!discard && dropped_.empty()) op_->shipment().down.reserve(blocks.size());
  dropped_.insert(dropped_.end(), blocks.begin(), blocks.end());
  for (Block* const block : blocks) {
    --block->holders;
    if (!discard && block->has_debt()) with_writeback_.push_back(block);
  }
}

void Departure::current(const Expansion& flat) {
  current_ = &flat;
  Draft& transaction = op_->draft();
  // Scratch has no pending write-back, so a member swapped with a scratch View takes that over too.
  const auto is_owned = [](const Piece& item) {
    return item.block != nullptr &&
           (item.owned ||
            (item.block->scratch && item.parent != no_piece && keeps_a_view(*item.block)));
  };
  if (std::ranges::any_of(flat.pieces, is_owned)) {
    const std::uint64_t held = transaction.new_stamp();
    for (Block* const block : dropped_) block->stamp = held;
    for (const Piece& item : flat.pieces) {
      if (is_owned(item) && item.block->stamp != held) received_.insert(item.block);
    }
    given_away_ = swapped_for(received_, op_->state());
  }
  reached_ = transaction.new_stamp();
  covered_ = transaction.new_stamp();
  lost_ = transaction.new_stamp();
  for (const PieceId id : flat.order) {
    const Piece& item = flat.pieces[id];
    if (item.block == nullptr) continue;
    const bool wanted = item.moves && item.flow.from;
    if (item.block->stamp != covered_) {
      item.block->stamp = wanted && is_all_of_its_block(item) ? covered_ : reached_;
    }
    // A swapped array is copied now, as its lifetime is unknown once its container is unmapped.
    if (wanted) request(flat, item, item.flow.always || received_.contains(item.block));
  }
}

void Departure::recorded(const Hold& ref, Wanted wanted) {
  enum class Status : std::uint8_t { present, superseded, lost };
  Expansion& record = *ref.record;
  const bool as_entered = wanted == Wanted::as_entered;
  const auto is_wanted = [&](const Piece& item) {
    return item.moves && (as_entered ? item.flow.from : item.flow.may_return);
  };
  const auto request_item = [&](const Piece& item) {
    request(record, item, as_entered ? item.flow.always : wanted == Wanted::all_always);
  };
  if (current_ == nullptr) {
    ref.for_each_piece([&](const Piece& item) {
      if (is_wanted(item)) request_item(item);
    });
    return;
  }
  for (const Root& root : ref.roots) {
    Recycled<Status> statuses(root.end - root.first, Status::present);
    for (PieceId id = root.first; id < root.end; ++id) {
      const Piece& item = record.pieces[id];
      if (item.block == nullptr) continue;
      Block& block = *item.block;
      const Status of_parent =
          item.parent != no_piece ? statuses[item.parent - root.first] : Status::present;
      Status& status = statuses[id - root.first];
      if (item.role == Piece::Role::span) {
        status = of_parent;
      } else if (is_reached(&block)) {
        // The container may have shrunk, so only its current range is copied.
        if (item.owned) status = Status::superseded;
      } else if (block.handed_on) {
        status = Status::superseded;
      } else if ((item.owned || of_parent == Status::lost) && !given_away_.contains(&block) &&
                 !keeps_a_view(block)) {
        status = Status::lost;
        block.stamp = lost_;
      }
      if (status == Status::lost && error_message_.empty() &&
          (is_wanted(item) || block.has_debt())) {
        error_message_ = record.labels.quoted(item.label) +
                         " was freed, grown or moved away while it was mapped, so what the device "
                         "wrote has nowhere to go; leave before changing a container";
      }
      if (status == Status::present && is_wanted(item) && block.stamp != covered_)
        request_item(item);
    }
    check_views(record, root);
  }
}

void Departure::check_views(Expansion& record, const Root& root) {
  for (const Link& field :
       std::span(record.links).subspan(root.first_link, root.end_link - root.first_link)) {
    if (!field.is_handle() || field.target == no_piece || field.area == no_piece) continue;
    const Piece& array = record.pieces[field.target];
    if (array.block == nullptr || array.shape == 0 || is_reached(array.block) ||
        !is_reached(record.pieces[field.area].block) ||
        !(array.flow.may_return || array.block->has_debt())) {
      continue;
    }
    for_each_part(*field.type, field.object, [&](const Part& desc) {
      if (desc.storage != nullptr && op_->draft().find(desc.storage->array).block == nullptr &&
          was_reallocated(array.host.begin, address_of(desc.storage->array.data))) {
        error_message_ = resize_complaint(record, array);
      }
    });
  }
}

void Departure::follow_variables(const Hold& ref) {
  const VariableMoves moves = moves_of(ref, op_->state());
  if (error_message_.empty()) error_message_ = moves.complaint;
  for (const auto& [owner, id, root] : moves.wanted) {
    const Expansion& record = *owner->record;
    // If the elements have changed, the arrays that they owned may have been freed.
    const bool deep = root != nullptr && owner->is_unchanged();
    for (PieceId p = id; p < (root != nullptr ? root->end : id + 1); ++p) {
      const Piece& item = record.pieces[p];
      const bool is_own = p == id || (item.role == Piece::Role::span && item.parent == id);
      if (item.block != nullptr && item.moves && item.flow.may_return && (deep || is_own)) {
        request(record, item, true);
      }
    }
  }
}

void Departure::request(const Expansion& flat, const Piece& item, bool always) {
  if (item.block->holders == 0 || always) {
    if (always) op_->touch(*item.block);
    if (!item.block->attachments().empty()) returning_.push_back(item.block);
    op_->shipment().add(Channel::Way::down, flat, item, op_->draft());
  } else if (!item.block->is_scratch(item.host) && !item.block->owed) {
    deferred_.emplace_back(&flat, &item);
  }
}

void Departure::write_back(Block& block) {
  Shipment& plan = op_->shipment();
  returning_.push_back(&block);
  Shipment::mark_modified(block);
  const auto download = [&](Interval range) {
    block.kind == Block::Kind::twinned
        ? plan.add_twins(Channel::Way::down, block, range, op_->draft())
        : plan.down.add(block, range);
  };
  if (block.owed) return download(block.host);
  for (const Interval& range : block.extra->debt.ranges().within(block.host)) download(range);
  for (const StridedArray& section : block.extra->debt.sections()) {
    plan.down.add(block, section);
  }
}

Token Departure::finish(const std::function<void()>& commit) {
  for (Block* const block : with_writeback_) {
    const bool is_handled =
        current_ != nullptr && (block->stamp == lost_ || block->stamp == covered_);
    if (block->holders == 0 && !is_handled) write_back(*block);
  }
  std::vector<Reshaped> repointed;
  const std::uint64_t searched = op_->draft().new_stamp();
  for (Block* const block : returning_) {
    if (std::exchange(block->stamp, searched) != searched) find_reshaped(*block, repointed);
  }
  std::vector<Interval> kept =
      current_ != nullptr ? unattached(*current_) : std::vector<Interval>();
  for (const auto& stale : op_->stale_lengths_of(repointed)) kept.push_back(stale.second);
  std::ranges::sort(kept, {}, &Interval::begin);
  op_->shipment().down.seal_download(kept, op_->draft());

  Recycled<Block*> unused;
  unused.reserve(dropped_.size());
  const std::uint64_t stamp = op_->draft().new_stamp();
  for (Block* const block : dropped_) {
    if (block->holders > 0 || std::exchange(block->stamp, stamp) == stamp) continue;
    op_->touch(*block);
    unused.push_back(block);
  }
  op_->erase(std::move(unused));

  return op_->finish([&] {
    finished_ = true;
    for (const auto& [flat, item] : deferred_) {
      Block& block = *item->block;
      if (block.kind != Block::Kind::shaped && is_all_of_its_block(*item)) {
        block.owed = true;
      } else if (item->shape != 0 &&
                 (item->form != Piece::Form::run || block.kind == Block::Kind::shaped)) {
        block.more().debt.add(flat->host_array(*item));
      } else {
        block.more().debt.add(item->host);
      }
    }
    for (Block* const block : received_) {
      block->handed_on = true;
      block->forgive();
    }
    commit();
  });
}

}  // namespace millrace::detail

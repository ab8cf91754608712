// Decides what is copied back when data is unmapped, also after containers were swapped or resized.
#include "runtime/table/departure.hpp"

#include <algorithm>

#include "runtime/table/variables.hpp"

namespace millrace::detail {
namespace {

bool is_all_of_its_block(const Piece& piece) {
  return piece.form == Piece::Form::run && piece.host == piece.block->host;
}

bool keeps_a_view(const Block& block) {
  return block.kind != Block::Kind::twinned && block.extra && block.extra->owner;
}

/// Returns the blocks now in the containers of other references that first had the blocks `taken`.
std::set<Block*> swapped_for(std::set<Block*> taken, Table::State& state) {
  std::set<Block*> found;
  const auto look_into = [&](const Hold& hold, const Link& link) {
    if (!link.is_handle() || link.target == no_piece) return;
    const Piece& target = hold.record->pieces[link.target];
    // A field that points to twins skips the item of their originals, which is the target's parent.
    const Piece* const parent =
        target.parent != no_piece ? &hold.record->pieces[target.parent] : nullptr;
    const bool is_twin = parent != nullptr && parent->role == Piece::Role::twinned;
    if (!target.owned || !taken.contains((is_twin ? *parent : target).block)) return;
    for_each_part(*link.type, link.object, [&](const Part& part) {
      const Index first = address_of(part.data);
      Index array = first;
      if (Block* const twins = state.blocks.find_twins(*part.type, {first, first + 1}).block) {
        found.insert(twins);
        array = address_of(twins->device);
      }
      if (Block* const block = state.blocks.find(Interval{array, array + 1}).block)
        found.insert(block);
    });
  };
  // Repeat until nothing is added, as three or more containers may have rotated their arrays.
  for (std::size_t before = 0; std::exchange(before, taken.size()) != taken.size();) {
    for (const Hold* const hold : state.scopes) {
      for (const Root& root : hold->roots) look_into(*hold, root.link);
      hold->for_each_link([&](const Link& link) { look_into(*hold, link); });
    }
    for (const auto& entry : state.entries) {
      entry.second.hold.for_each_link(
          [&](const Link& link) { look_into(entry.second.hold, link); });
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
  if (!discard && dropped_.empty()) call_->shipment().down.reserve(blocks.size());
  dropped_.insert(dropped_.end(), blocks.begin(), blocks.end());
  for (Block* const block : blocks) {
    --block->holders;
    if (!discard && block->has_debt()) paying_.push_back(block);
  }
}

void Departure::current(const Expansion& expansion) {
  current_ = &expansion;
  Draft& draft = call_->draft();
  // Scratch has no pending write-back, so a member swapped with a scratch View takes that over too.
  const auto is_owned = [](const Piece& piece) {
    return piece.block != nullptr &&
           (piece.owned ||
            (piece.block->scratch && piece.parent != no_piece && keeps_a_view(*piece.block)));
  };
  if (std::ranges::any_of(expansion.pieces, is_owned)) {
    const std::uint64_t held = draft.new_stamp();
    for (Block* const block : dropped_) block->stamp = held;
    for (const Piece& piece : expansion.pieces) {
      if (is_owned(piece) && piece.block->stamp != held) taken_over_.insert(piece.block);
    }
    given_away_ = swapped_for(taken_over_, call_->state());
  }
  reached_ = draft.new_stamp();
  covered_ = draft.new_stamp();
  lost_ = draft.new_stamp();
  for (const PieceId id : expansion.order) {
    const Piece& piece = expansion.pieces[id];
    if (piece.block == nullptr) continue;
    const bool wanted = piece.moves && piece.flow.from;
    if (piece.block->stamp != covered_) {
      piece.block->stamp = wanted && is_all_of_its_block(piece) ? covered_ : reached_;
    }
    // A swapped array is copied now, as its lifetime is unknown once its container is unmapped.
    if (wanted) want(expansion, piece, piece.flow.always || taken_over_.contains(piece.block));
  }
}

void Departure::recorded(const Hold& hold, Wanted wanted) {
  enum class Fate : std::uint8_t { there, superseded, lost };
  Expansion& record = *hold.record;
  const bool as_entered = wanted == Wanted::as_entered;
  const auto is_wanted = [&](const Piece& piece) {
    return piece.moves && (as_entered ? piece.flow.from : piece.flow.may_return);
  };
  const auto want_back = [&](const Piece& piece) {
    want(record, piece, as_entered ? piece.flow.always : wanted == Wanted::all_always);
  };
  if (current_ == nullptr) {
    hold.for_each_piece([&](const Piece& piece) {
      if (is_wanted(piece)) want_back(piece);
    });
    return;
  }
  for (const Root& root : hold.roots) {
    Recycled<Fate> fates(root.end - root.first, Fate::there);
    for (PieceId id = root.first; id < root.end; ++id) {
      const Piece& piece = record.pieces[id];
      if (piece.block == nullptr) continue;
      Block& block = *piece.block;
      const Fate of_parent =
          piece.parent != no_piece ? fates[piece.parent - root.first] : Fate::there;
      Fate& fate = fates[id - root.first];
      if (piece.role == Piece::Role::span) {
        fate = of_parent;
      } else if (is_reached(&block)) {
        // The container may have shrunk, so only its current range is copied.
        if (piece.owned) fate = Fate::superseded;
      } else if (block.handed_on) {
        fate = Fate::superseded;
      } else if ((piece.owned || of_parent == Fate::lost) && !given_away_.contains(&block) &&
                 !keeps_a_view(block)) {
        fate = Fate::lost;
        block.stamp = lost_;
      }
      if (fate == Fate::lost && complaint_.empty() && (is_wanted(piece) || block.has_debt())) {
        complaint_ = record.labels.quoted(piece.label) +
                     " was freed, grown or moved away while it was mapped, so what the device "
                     "wrote has nowhere to go; leave before changing a container";
      }
      if (fate == Fate::there && is_wanted(piece) && block.stamp != covered_) want_back(piece);
    }
    check_views(record, root);
  }
}

void Departure::check_views(Expansion& record, const Root& root) {
  for (const Link& link :
       std::span(record.links).subspan(root.first_link, root.end_link - root.first_link)) {
    if (!link.is_handle() || link.target == no_piece || link.area == no_piece) continue;
    const Piece& array = record.pieces[link.target];
    if (array.block == nullptr || array.shape == 0 || is_reached(array.block) ||
        !is_reached(record.pieces[link.area].block) ||
        !(array.flow.may_return || array.block->has_debt())) {
      continue;
    }
    for_each_part(*link.type, link.object, [&](const Part& part) {
      if (part.storage != nullptr && call_->draft().find(part.storage->array).block == nullptr &&
          was_reallocated(array.host.begin, address_of(part.storage->array.data))) {
        complaint_ = resize_complaint(record, array);
      }
    });
  }
}

void Departure::follow_variables(const Hold& hold) {
  const VariableMoves moves = moves_of(hold, call_->state());
  if (complaint_.empty()) complaint_ = moves.complaint;
  for (const auto& [holder, id, root] : moves.wanted) {
    const Expansion& record = *holder->record;
    // If the elements have changed, the arrays that they owned may have been freed.
    const bool deep = root != nullptr && holder->is_unchanged();
    for (PieceId p = id; p < (root != nullptr ? root->end : id + 1); ++p) {
      const Piece& piece = record.pieces[p];
      const bool is_own = p == id || (piece.role == Piece::Role::span && piece.parent == id);
      if (piece.block != nullptr && piece.moves && piece.flow.may_return && (deep || is_own)) {
        want(record, piece, true);
      }
    }
  }
}

void Departure::want(const Expansion& expansion, const Piece& piece, bool always) {
  if (piece.block->holders == 0 || always) {
    if (always) call_->touch(*piece.block);
    if (!piece.block->attachments().empty()) returning_.push_back(piece.block);
    call_->shipment().add(Channel::Way::down, expansion, piece, call_->draft());
  } else if (!piece.block->is_scratch(piece.host) && !piece.block->owed) {
    owed_.emplace_back(&expansion, &piece);
  }
}

void Departure::pay_debt(Block& block) {
  Shipment& shipment = call_->shipment();
  returning_.push_back(&block);
  Shipment::mark_modified(block);
  const auto pay = [&](Interval range) {
    block.kind == Block::Kind::twinned
        ? shipment.add_twins(Channel::Way::down, block, range, call_->draft())
        : shipment.down.add(block, range);
  };
  if (block.owed) return pay(block.host);
  for (const Interval& range : block.extra->debt.ranges().within(block.host)) pay(range);
  for (const StridedArray& section : block.extra->debt.sections()) {
    shipment.down.add(block, section);
  }
}

Token Departure::finish(const std::function<void()>& commit) {
  for (Block* const block : paying_) {
    const bool settled = current_ != nullptr && (block->stamp == lost_ || block->stamp == covered_);
    if (block->holders == 0 && !settled) pay_debt(*block);
  }
  std::vector<Reshaped> reshaped;
  const std::uint64_t searched = call_->draft().new_stamp();
  for (Block* const block : returning_) {
    if (std::exchange(block->stamp, searched) != searched) find_reshaped(*block, reshaped);
  }
  std::vector<Interval> kept =
      current_ != nullptr ? unattached(*current_) : std::vector<Interval>();
  for (const auto& stale : call_->stale_lengths_of(reshaped)) kept.push_back(stale.second);
  std::ranges::sort(kept, {}, &Interval::begin);
  call_->shipment().down.seal_download(kept, call_->draft());

  Recycled<Block*> dying;
  dying.reserve(dropped_.size());
  const std::uint64_t stamp = call_->draft().new_stamp();
  for (Block* const block : dropped_) {
    if (block->holders > 0 || std::exchange(block->stamp, stamp) == stamp) continue;
    call_->touch(*block);
    dying.push_back(block);
  }
  call_->erase(std::move(dying));

  return call_->finish([&] {
    finished_ = true;
    for (const auto& [expansion, piece] : owed_) {
      Block& block = *piece->block;
      if (block.kind != Block::Kind::shaped && is_all_of_its_block(*piece)) {
        block.owed = true;
      } else if (piece->shape != 0 &&
                 (piece->form != Piece::Form::run || block.kind == Block::Kind::shaped)) {
        block.more().debt.add(expansion->host_array(*piece));
      } else {
        block.more().debt.add(piece->host);
      }
    }
    for (Block* const block : taken_over_) {
      block->handed_on = true;
      block->forgive();
    }
    commit();
  });
}

}  // namespace millrace::detail

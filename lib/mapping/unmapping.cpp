// Decides what is copied back when data is unmapped, also after containers were swapped or resized.
#include "mapping/unmapping.hpp"

#include <algorithm>
#include <millrace/mapping/detail/counted_view.hpp>

#include "mapping/variable_tracking.hpp"

namespace millrace::detail {
namespace {

bool is_all_of_its_block(const MapItem& item) {
  return item.form == MapItem::Form::contiguous && item.host == item.block->host;
}

bool keeps_a_view(const MappedBlock& block) {
  return block.kind != MappedBlock::Kind::twinned && block.extra && block.extra->owner;
}

/// Returns the blocks now in the containers of other references that first had the blocks `taken`.
std::set<MappedBlock*> swapped_for(std::set<MappedBlock*> taken, PresentTable::State& state) {
  std::set<MappedBlock*> found;
  const auto visit = [&](const MappingRef& ref, const PointerField& field) {
    if (!field.is_handle() || field.target == no_item) return;
    const MapItem& target = ref.record->items[field.target];
    // A field that points to twins skips the item of their originals, which is the target's parent.
    const MapItem* const parent =
        target.parent != no_item ? &ref.record->items[target.parent] : nullptr;
    const bool is_twin = parent != nullptr && parent->role == MapItem::Role::twinned;
    if (!target.owned || !taken.contains((is_twin ? *parent : target).block)) return;
    for_each_clause(*field.type, field.object, [&](const ClauseDescriptor& desc) {
      const Index first = address_of(desc.data);
      Index array = first;
      if (MappedBlock* const twins =
              state.blocks.find_twins(*desc.type, {first, first + 1}).block) {
        found.insert(twins);
        array = address_of(twins->device);
      }
      if (MappedBlock* const block = state.blocks.find(Interval{array, array + 1}).block)
        found.insert(block);
    });
  };
  // Repeat until nothing is added, as three or more containers may have rotated their arrays.
  for (std::size_t before = 0; std::exchange(before, taken.size()) != taken.size();) {
    for (const MappingRef* const ref : state.scoped) {
      for (const Root& root : ref->roots) visit(*ref, root.field);
      ref->for_each_field([&](const PointerField& field) { visit(*ref, field); });
    }
    for (const auto& entry : state.unscoped) {
      entry.second.ref.for_each_field(
          [&](const PointerField& field) { visit(entry.second.ref, field); });
    }
    taken.insert(found.begin(), found.end());
  }
  return found;
}

}  // namespace

Unmapping::~Unmapping() {
  if (finished_) return;
  for (MappedBlock* const block : dropped_) ++block->ref_count;
}

void Unmapping::drop(std::span<MappedBlock* const> blocks, bool discard) {
  if (!discard && dropped_.empty()) op_->plan().download.reserve(blocks.size());
  dropped_.insert(dropped_.end(), blocks.begin(), blocks.end());
  for (MappedBlock* const block : blocks) {
    --block->ref_count;
    if (!discard && block->has_writeback()) with_writeback_.push_back(block);
  }
}

void Unmapping::request_current(const FlattenedClauses& flat) {
  current_ = &flat;
  Transaction& transaction = op_->transaction();
  // Scratch has no pending write-back, so a member swapped with a scratch View takes that over too.
  const auto is_owned = [](const MapItem& item) {
    return item.block != nullptr && (item.owned || (item.block->scratch && item.parent != no_item &&
                                                    keeps_a_view(*item.block)));
  };
  if (std::ranges::any_of(flat.items, is_owned)) {
    const std::uint64_t dropped_stamp = transaction.new_stamp();
    for (MappedBlock* const block : dropped_) block->stamp = dropped_stamp;
    for (const MapItem& item : flat.items) {
      if (is_owned(item) && item.block->stamp != dropped_stamp) received_.insert(item.block);
    }
    given_away_ = swapped_for(received_, op_->state());
  }
  reached_ = transaction.new_stamp();
  covered_ = transaction.new_stamp();
  lost_ = transaction.new_stamp();
  for (const ItemId id : flat.order) {
    const MapItem& item = flat.items[id];
    if (item.block == nullptr) continue;
    const bool wanted = item.has_data && item.flags.from;
    if (item.block->stamp != covered_) {
      item.block->stamp = wanted && is_all_of_its_block(item) ? covered_ : reached_;
    }
    // A swapped array is copied now, as its lifetime is unknown once its container is unmapped.
    if (wanted) request(flat, item, item.flags.always || received_.contains(item.block));
  }
}

void Unmapping::request_recorded(const MappingRef& ref, CopyBack wanted) {
  enum class Status : std::uint8_t { present, superseded, lost };
  FlattenedClauses& record = *ref.record;
  const bool as_entered = wanted == CopyBack::as_entered;
  const auto is_wanted = [&](const MapItem& item) {
    return item.has_data && (as_entered ? item.flags.from : item.flags.may_return);
  };
  const auto request_item = [&](const MapItem& item) {
    request(record, item, as_entered ? item.flags.always : wanted == CopyBack::all_always);
  };
  if (current_ == nullptr) {
    ref.for_each_item([&](const MapItem& item) {
      if (is_wanted(item)) request_item(item);
    });
    return;
  }
  for (const Root& root : ref.roots) {
    PooledVector<Status> statuses(root.end - root.first, Status::present);
    for (ItemId id = root.first; id < root.end; ++id) {
      const MapItem& item = record.items[id];
      if (item.block == nullptr) continue;
      MappedBlock& block = *item.block;
      const Status of_parent =
          item.parent != no_item ? statuses[item.parent - root.first] : Status::present;
      Status& status = statuses[id - root.first];
      if (item.role == MapItem::Role::struct_bytes) {
        status = of_parent;
      } else if (is_reached(&block)) {
        // The container may have shrunk, so only its current range is copied.
        if (item.owned) status = Status::superseded;
      } else if (block.returned_by_swap) {
        status = Status::superseded;
      } else if ((item.owned || of_parent == Status::lost) && !given_away_.contains(&block) &&
                 !keeps_a_view(block)) {
        status = Status::lost;
        block.stamp = lost_;
      }
      if (status == Status::lost && error_message_.empty() &&
          (is_wanted(item) || block.has_writeback())) {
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

void Unmapping::check_views(FlattenedClauses& record, const Root& root) {
  std::vector<const PointerField*> changed;
  std::vector<const MapItem*> unreached;
  for (const PointerField& field :
       std::span(record.fields).subspan(root.first_field, root.end_field - root.first_field)) {
    if (!field.is_handle() || field.target == no_item || field.allocation == no_item) continue;
    const MapItem& array = record.items[field.target];
    if (array.block == nullptr || array.shape == 0 ||
        !is_reached(record.items[field.allocation].block)) {
      continue;
    }
    if (!is_reached(array.block)) unreached.push_back(&array);
    if ((array.flags.may_return || array.block->has_writeback()) && !field.is_unchanged())
      changed.push_back(&field);
  }
  if (unreached.empty()) return;
  for (const PointerField* const field : changed) {
    const MapItem& own = record.items[field->target];
    for_each_clause(*field->type, field->object, [&](const ClauseDescriptor& desc) {
      if (desc.storage == nullptr || op_->transaction().find(desc.storage->array).block != nullptr)
        return;
      const auto was_resized = [&](const MapItem* array) {
        return was_reallocated(array->host.begin, address_of(desc.storage->array.data));
      };
      if (is_reached(own.block)) {
        // Another member has its array, so it may have had that member's since a swap.
        const auto former = std::ranges::find_if(unreached, was_resized);
        if (former != unreached.end()) error_message_ = resize_error(record, **former);
      } else if (was_resized(&own) || would_be_lost(record, own, 0)) {
        error_message_ = resize_error(record, own);
      }
    });
  }
}

bool Unmapping::would_be_lost(const FlattenedClauses& record, const MapItem& array, int copies) {
  const MappedBlock& block = *array.block;
  if (block.ref_count > 0 || !keeps_a_view(block)) return false;
  const std::shared_ptr<const void>& view = record.shapes[array.shape - 1].owner;
  const bool block_has_a_copy =
      block.extra->owner != view && view_use_count(block.extra->owner) > 0;
  return view_use_count(view) == 1 + copies + (block_has_a_copy ? 1 : 0) &&
         differs_from_host(record, array);
}

bool Unmapping::differs_from_host(const FlattenedClauses& record, const MapItem& array) {
  const StridedArray host = record.host_array(array);
  return op_->device_values(*array.block, host) != packed_values(host);
}

void Unmapping::follow_variables(const MappingRef& ref) {
  const VariableMoves moves = find_variable_moves(ref, op_->state());
  for (const auto& [id, reallocated] : moves.replaced) {
    const MapItem& array = ref.record->items[id];
    // The clause has a copy of the View, and so has each flattening of it.
    if (error_message_.empty() &&
        (reallocated || would_be_lost(*ref.record, array, current_ != nullptr ? 2 : 1))) {
      error_message_ = resize_error(*ref.record, array);
    }
  }
  for (const auto& [owner, id, root] : moves.wanted) {
    const FlattenedClauses& record = *owner->record;
    // If the elements have changed, the arrays that they owned may have been freed.
    const bool deep = root != nullptr && owner->is_unchanged();
    for (ItemId p = id; p < (root != nullptr ? root->end : id + 1); ++p) {
      const MapItem& item = record.items[p];
      const bool is_own =
          p == id || (item.role == MapItem::Role::struct_bytes && item.parent == id);
      if (item.block != nullptr && item.has_data && item.flags.may_return && (deep || is_own)) {
        request(record, item, true);
      }
    }
  }
}

void Unmapping::request(const FlattenedClauses& flat, const MapItem& item, bool always) {
  if (item.block->ref_count == 0 || always) {
    if (always) op_->order_after(*item.block);
    if (!item.block->attachments().empty()) returning_.push_back(item.block);
    op_->plan().add(TransferChannel::CopyDirection::to_host, flat, item, op_->transaction());
  } else if (!item.block->has_scratch_member(item.host) && !item.block->writeback_all) {
    deferred_.emplace_back(&flat, &item);
  }
}

void Unmapping::write_back(MappedBlock& block) {
  TransferPlan& plan = op_->plan();
  returning_.push_back(&block);
  TransferPlan::mark_modified(block);
  block.for_each_pending_part([&]<class Part>(const Part& part) {
    if constexpr (std::same_as<Part, Interval>) {
      if (block.kind == MappedBlock::Kind::twinned) {
        return plan.add_twins(TransferChannel::CopyDirection::to_host, block, part,
                              op_->transaction());
      }
    }
    plan.download.add(block, part);
  });
}

Token Unmapping::finish(const std::function<void()>& commit) {
  for (MappedBlock* const block : with_writeback_) {
    const bool is_handled =
        current_ != nullptr && (block->stamp == lost_ || block->stamp == covered_);
    if (block->ref_count == 0 && !is_handled) write_back(*block);
  }
  std::vector<RepointedStruct> repointed;
  const std::uint64_t searched = op_->transaction().new_stamp();
  for (MappedBlock* const block : returning_) {
    if (std::exchange(block->stamp, searched) != searched) find_repointed(*block, repointed);
  }
  std::vector<Interval> kept =
      current_ != nullptr ? unattached_fields(*current_) : std::vector<Interval>();
  for (const auto& stale : op_->stale_lengths_of(repointed)) kept.push_back(stale.second);
  std::ranges::sort(kept, {}, &Interval::begin);
  op_->plan().download.finalize_download(kept, op_->transaction());

  PooledVector<MappedBlock*> unused;
  unused.reserve(dropped_.size());
  const std::uint64_t stamp = op_->transaction().new_stamp();
  for (MappedBlock* const block : dropped_) {
    if (block->ref_count > 0 || std::exchange(block->stamp, stamp) == stamp) continue;
    op_->order_after(*block);
    unused.push_back(block);
  }
  op_->erase(std::move(unused));

  return op_->finish([&] {
    finished_ = true;
    for (const auto& [flat, item] : deferred_) {
      MappedBlock& block = *item->block;
      if (block.kind != MappedBlock::Kind::strided && is_all_of_its_block(*item)) {
        block.writeback_all = true;
      } else if (item->shape != 0 && (item->form != MapItem::Form::contiguous ||
                                      block.kind == MappedBlock::Kind::strided)) {
        block.get_extra().writeback.add(flat->host_array(*item));
      } else {
        block.get_extra().writeback.add(item->host);
      }
    }
    for (MappedBlock* const block : received_) {
      block->returned_by_swap = true;
      block->discard_writeback();
    }
    commit();
  });
}

}  // namespace millrace::detail

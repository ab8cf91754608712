// Plans the uploads of a mapping operation, and runs or queues its transfers.
#include "mapping/map_operation.hpp"

#include <algorithm>
#include <millrace/core/error.hpp>

#include "mapping/flatten/twins.hpp"
#include "runtime/call_metrics.hpp"

namespace millrace::detail {
namespace {

/// Brings the host side of a DualView up to date, if it is about to be uploaded or used in place.
void sync_host_side(DualFlags& flags, const MapItem& item, bool updates) {
  const bool in_place = item.block == nullptr;
  if (in_place || item.block->fresh || (item.flags.to && (updates || item.flags.always))) {
    flags.sync_host();
  }
  if (in_place && item.flags.from) flags.modify_host();
}

}  // namespace

bool shares_memory(const ExecutorContext& context) {
  return context.instance.on_host && context.options.staging != Staging::always;
}

bool is_no_op(const ExecutorContext& context, std::span<const Clause> clauses) {
  if (!shares_memory(context) ||
      (anything_mapped() && context.instance.backend != BackendKind::none) ||
      std::ranges::any_of(
          clauses, [](const Clause& one) { return one.descriptor.type->needs_conversion(); })) {
    return false;
  }
  std::ranges::for_each(clauses, check_section);
  return true;
}

std::string_view first_label(std::span<const Clause> clauses) {
  for (const Clause& clause : clauses) {
    if (!clause.label.empty()) return clause.label;
  }
  return {};
}

void refuse_exit_clauses(std::span<const Clause> clauses) {
  if (std::ranges::any_of(clauses,
                          [](const Clause& one) { return one.descriptor.modifiers.discard; })) {
    throw ArgumentError("release and erase are for exit_data; to map without copying, use alloc");
  }
}

MapOperation::MapOperation(const ExecutorContext& context, std::shared_ptr<Device> device,
                           Wait wait)
    : context_(&context),
      device_(std::move(device)),
      table_(&device_->table()),
      wait_(profiling_enabled() ? Wait::yes : wait),
      state_(*table_),
      transaction_(state_->blocks, &table_->heap()),
      transfer_(std::make_shared<Transfer>(*device_)) {}

MapOperation::MapOperation(const ExecutorContext& context, Wait wait)
    : MapOperation(context, context.state->device(context.instance), wait) {}

FlattenedClauses MapOperation::flatten(std::span<const Clause> clauses, FlattenOptions options,
                                       IfAbsent if_absent) {
  Backend& backend = device_->backend();
  options.creates = if_absent == IfAbsent::create;
  options.shared = options.shared || shares_memory(*context_);
  options.max_bytes = static_cast<Index>(backend.memory_bytes());
  options.wait_for_device = [this] { wait_for_earlier_work(); };
  FlattenedClauses flat = detail::flatten(clauses, options, transaction_);
  resolve(flat, if_absent, transaction_, backend);
  allocate_blocks(transaction_.fresh(), table_->heap());
  if (options.creates) {
    if (flat.has_pinned_data) table_->note_pinned_data();
    add_snapshots(flat);
    check_single_device_copy(flat, transaction_);
  }
  // Data without a block is used in place, so an earlier download into it must finish first.
  const auto is_in_place = [&](const Root& root) {
    return root.top != no_item && flat.items[root.top].block == nullptr;
  };
  if (std::ranges::any_of(flat.roots, is_in_place))
    wait_ticket_ = std::max(wait_ticket_, state_->last_exit);
  return flat;
}

void MapOperation::plan_item_upload(const FlattenedClauses& flat, const MapItem& item,
                                    bool updates) {
  MappedBlock& block = *item.block;
  const MapFlags flags = item.flags;
  // A later region may read any part of the block, so all of it is uploaded unless it is `alloc`.
  const bool is_needed =
      flags.upload_if_new || item.role == MapItem::Role::twinned ||
      (flags.scratch && !block.scratch && item.role == MapItem::Role::allocation && !item.optional);
  const bool uploads = block.fresh ? is_needed : flags.to && (updates || flags.always);
  if (uploads && block.fresh && item.form == MapItem::Form::with_gaps && !block.has_gaps()) {
    plan().upload.add(block, item.host);
  } else if (uploads) {
    plan().add(TransferChannel::CopyDirection::to_device, flat, item, transaction_);
  } else if (block.fresh) {
    plan().upload.add_snapshot_only(flat, item);
  }
  if (!block.extra || block.extra->missing.empty() || (updates && !uploads)) return;
  for (const Interval& missing : block.extra->missing.within(item.host)) {
    flags.upload_if_new ? plan().upload.add(block, missing)
                        : plan().upload.add_snapshot_only(block, missing);
    arrived_.emplace_back(&block, missing);
  }
}

std::vector<Interval> MapOperation::plan_upload(FlattenedClauses& flat, bool updates) {
  AttachResult attached = attach(flat, transaction_, updates);
  plan().upload.reserve(flat.items.size());
  for (const SkippedMember& skipped : flat.skipped) {
    MappedBlock* const block = flat.items[skipped.allocation].block;
    if (block == nullptr || !block->fresh) continue;
    (skipped.scratch ? block->get_extra().scratch : block->get_extra().missing).add(skipped.host);
  }
  flat.in_order([&](ItemId id) {
    const MapItem& item = flat.items[id];
    if (DualFlags* const dual = flat.dual_of(item)) sync_host_side(*dual, item, updates);
    if (item.block != nullptr && item.has_data) plan_item_upload(flat, item, updates);
  });
  std::vector<Interval> kept;
  for (const auto& [block, length] : stale_lengths_of(attached.repointed)) {
    plan().upload.add(*block, length);
    kept.push_back(length);
  }
  std::ranges::sort(kept, {}, &Interval::begin);
  state_->pointers.attach_to_new_blocks(transaction_, attached.values);
  finalize_upload(std::move(attached.values));
  return kept;
}

void MapOperation::finalize_upload(DevicePointerValues values) {
  plan().upload.finalize_upload(std::move(values), transaction_);
  order_after(plan().upload.pointer_values().blocks);
}

void MapOperation::erase(PooledVector<MappedBlock*> blocks) {
  erased_ = std::move(blocks);
  // After a failed transfer no copy succeeds, but it must still be possible to unmap data.
  if (erased_.size() == state_->blocks.size() || table_->async_transfers().has_failed()) return;
  DevicePointerValues values;
  state_->pointers.detach_from(erased_, transaction_, values);
  finalize_upload(std::move(values));
}

std::vector<std::pair<MappedBlock*, Interval>> MapOperation::stale_lengths_of(
    std::span<const RepointedStruct> structs) {
  if (structs.empty()) return {};
  Transfer fetch(*device_);
  std::vector<std::vector<std::byte>> on_device;
  on_device.reserve(structs.size());
  for (const RepointedStruct& one : structs) {
    const auto [device, unbroken] = one.block->run_at(address_of(one.object));
    auto& bytes = on_device.emplace_back(std::min(unbroken, one.type->bytes));
    fetch.plan.download.add_copy(*one.block, {bytes.data(), device, std::ssize(bytes)});
  }
  wait_for_earlier_work();
  fetch.run(*context_, *context_->state, *device_);
  std::vector<std::pair<MappedBlock*, Interval>> stale;
  for (std::size_t s = 0; s < structs.size(); ++s) {
    for (const Interval& word : stale_lengths(structs[s], on_device[s])) {
      stale.emplace_back(structs[s].block, word);
    }
  }
  return stale;
}

std::vector<std::byte> MapOperation::device_values(const MappedBlock& block,
                                                   const StridedArray& host) {
  StridedArray array = block.translate(host).value_or(host);
  const Interval range = array.addresses();
  std::vector<std::byte> buffer(range.size());
  Transfer fetch(*device_);
  fetch.plan.download.add_copy(block, {buffer.data(), pointer_to(range.begin), range.size()});
  wait_for_earlier_work();
  fetch.run(*context_, *context_->state, *device_);
  array.data = buffer.data() + (address_of(array.data) - range.begin);
  return packed_values(array, host);
}

void MapOperation::order_after(MappedBlock& block) {
  wait_ticket_ = std::max(wait_ticket_, block.last_transfer);
  // The hooks of twins are the user's code, which must run on the user's thread.
  if (block.kind == MappedBlock::Kind::twinned) wait_ = Wait::yes;
  if (wait_ == Wait::no) used_.push_back(&block);
}

void MapOperation::order_after(std::span<MappedBlock* const> blocks) {
  if (wait_ == Wait::yes && table_->async_transfers().all_succeeded()) return;
  for (MappedBlock* const block : blocks) order_after(*block);
}

std::vector<StreamEvent> MapOperation::earlier_work() {
  const AnyExecutionSpace& instance = context_->instance;
  if (instance.on_host) {
    instance.fence();
    return {};
  }
  std::vector work{device_->backend().record_stream_event(instance.stream)};
  for (const auto& loop : state_->loops) work.push_back(loop.second);
  return work;
}

void MapOperation::wait_for_earlier_work() {
  if (std::exchange(has_waited_, true)) return;
  table_->async_transfers().wait_for_all();
  for (const StreamEvent& event : earlier_work()) event();
  state_->loops.clear();
}

Token MapOperation::finish(const std::function<void()>& commit) {
  AsyncTransferQueue& async = table_->async_transfers();
  if (device_->backend().poisons_buffers()) {
    auto& ranges = transfer_->to_poison;
    for (const MappedBlock* const block : transaction_.fresh()) {
      const Interval memory = block->memory();
      if (memory.empty()) continue;
      if (ranges.empty() || ranges.back().end != memory.begin) ranges.push_back(memory);
      ranges.back().end = memory.end;
    }
  }
  const bool has_copies = !plan().upload.empty() || !plan().download.empty() ||
                          plan().has_twins() || !transfer_->to_poison.empty();
  const auto commit_all = [&] {
    transaction_.commit();
    for (const auto& [block, range] : arrived_) block->extra->missing.remove(range);
    commit();
    const DevicePointerValues& values = plan().upload.pointer_values();
    state_->pointers.mark_changed(values.blocks, values.has_unlisted);
    if (!erased_.empty()) state_->pointers.forget(erased_, state_->blocks);
    state_->blocks.erase(erased_, transfer_->deferred);
  };
  if (wait_ == Wait::yes || (!has_copies && erased_.empty() && async.done(wait_ticket_))) {
    has_copies || !erased_.empty() ? wait_for_earlier_work() : async.wait_for(wait_ticket_);
    if (has_copies || (erased_.empty() && wait_ticket_ != 0)) async.rethrow_failure();
    if (has_copies) transfer_->run(*context_, *context_->state, *device_);
    commit_all();
    return {};
  }

  // Running out of pinned memory must show now, while the operation can still be rolled back.
  if (async.done(async.latest()) && (plan().upload.needs_ring() || plan().download.needs_ring())) {
    device_->staging().allocate_ring();
  }
  transfer_->earlier_work = earlier_work();
  const AsyncTransferQueue::Ticket ticket = async.latest() + 1;
  for (MappedBlock* const block : used_) block->last_transfer = ticket;
  if (!erased_.empty()) state_->last_exit = ticket;
  commit_all();
  // The task must own neither the executor nor the device, whose destructors wait for it.
  const ExecutorContext options{
      .instance = {}, .options = {.trace = context_->options.trace}, .state = nullptr};
  const bool may_conflict = plan().download.has_structs();
  return Token(async.post([transfer = std::move(transfer_), options,
                           executor = context_->state.get(), device = device_.get()] {
    try {
      transfer->run(options, *executor, *device);
    } catch (const MergeConflict&) {  // The device's data is intact, so later copies may run.
      executor->defer_error(std::current_exception());
    }
  }),
               std::make_shared<std::pair<std::shared_ptr<ExecutorState>, std::shared_ptr<Device>>>(
                   context_->state, device_),
               may_conflict ? context_->state : nullptr);
}

void MapOperation::Transfer::run(const ExecutorContext& context, ExecutorState& executor,
                                 Device& device) {
  for (const StreamEvent& event : earlier_work) event();
  CallMetrics metrics(context.options.trace);
  metrics.run_and_record(executor, &device, [&] {
    const Device::QueueLease queues = device.lease_queues();
    const auto copy_all = [&](TransferChannel::CopyDirection direction, const CopyList& list) {
      if (list.empty()) return;
      TransferChannel channel(direction, device.staging(), *queues, metrics.timeline,
                              metrics.statistics);
      list.submit(channel, metrics.transfer_stats);
      channel.flush();
    };
    for (const Interval& range : to_poison) {
      queues->upload->fill(pointer_to(range.begin), range.size(), poison);
    }
    copy_all(TransferChannel::CopyDirection::to_device, plan.upload);
    const bool unpacked = plan.unpack_to(context);
    if (plan.pack_from(context) || unpacked) context.instance.fence();
    copy_all(TransferChannel::CopyDirection::to_host, plan.download);
    plan.unpack_from();
  });
}

}  // namespace millrace::detail

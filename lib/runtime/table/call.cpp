// Plans the uploads of a mapping operation, and runs or queues its transfers.
#include "runtime/table/call.hpp"

#include <algorithm>
#include <millrace/core/error.hpp>

#include "runtime/records.hpp"
#include "runtime/table/twin_checks.hpp"

namespace millrace::detail {
namespace {

/// Brings the host side of a DualView up to date, if it is about to be uploaded or used in place.
void sync_host_side(DualFlags& flags, const Piece& item, bool updates) {
  const bool in_place = item.block == nullptr;
  if (in_place || item.block->fresh || (item.flow.to && (updates || item.flow.always))) {
    flags.sync_host();
  }
  if (in_place && item.flow.from) flags.modify_host();
}

}  // namespace

bool shares_memory(const Context& context) {
  return context.instance.on_host && context.options.staging != Staging::always;
}

bool is_free(const Context& context, std::span<const Clause> clauses) {
  if (!shares_memory(context) ||
      (anything_mapped() && context.instance.backend != BackendKind::none) ||
      std::ranges::any_of(clauses, [](const Clause& one) { return one.part.type->converts(); })) {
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
  if (std::ranges::any_of(clauses, [](const Clause& one) { return one.part.modifiers.discard; })) {
    throw ArgumentError("release and erase are for exit_data; to map without copying, use alloc");
  }
}

Call::Call(const Context& context, std::shared_ptr<Device> device, Wait wait)
    : context_(&context),
      device_(std::move(device)),
      table_(&device_->table()),
      wait_(tool_listens() ? Wait::yes : wait),
      state_(*table_),
      transaction_(state_->blocks, &table_->heap()),
      transfer_(std::make_shared<Transfer>(*device_)) {}

Call::Call(const Context& context, Wait wait)
    : Call(context, context.state->device(context.instance), wait) {}

Expansion Call::expand(std::span<const Clause> clauses, Expanding options, IfAbsent if_absent) {
  Backend& backend = device_->backend();
  options.creates = if_absent == IfAbsent::create;
  options.shared = options.shared || shares_memory(*context_);
  options.most_bytes = static_cast<Index>(backend.memory_bytes());
  options.settle = [this] { wait_for_earlier_work(); };
  Expansion flat = detail::expand(clauses, options, transaction_);
  resolve(flat, if_absent, transaction_, backend);
  allocate(transaction_.fresh(), table_->heap());
  if (options.creates) {
    add_snapshots(flat);
    check_one_copy(flat, transaction_);
  }
  // Data without a block is used in place, so an earlier download into it must finish first.
  const auto is_in_place = [&](const Root& root) {
    return root.top != no_piece && flat.pieces[root.top].block == nullptr;
  };
  if (std::ranges::any_of(flat.roots, is_in_place))
    wait_ticket_ = std::max(wait_ticket_, state_->last_exit);
  return flat;
}

void Call::plan_item_upload(const Expansion& flat, const Piece& item, bool updates) {
  Block& block = *item.block;
  const Flow flags = item.flow;
  // A later region may read any part of the block, so all of it is uploaded unless it is `alloc`.
  const bool is_needed =
      flags.fill || item.role == Piece::Role::twinned ||
      (flags.scratch && !block.scratch && item.role == Piece::Role::area && !item.optional);
  const bool uploads = block.fresh ? is_needed : flags.to && (updates || flags.always);
  if (uploads && block.fresh && item.form == Piece::Form::hull && !block.has_gaps()) {
    shipment().up.add(block, item.host);
  } else if (uploads) {
    shipment().add(Channel::Way::up, flat, item, transaction_);
  } else if (block.fresh) {
    shipment().up.add_unsent(flat, item);
  }
  if (!block.extra || block.extra->missing.empty() || (updates && !uploads)) return;
  for (const Interval& missing : block.extra->missing.within(item.host)) {
    flags.fill ? shipment().up.add(block, missing) : shipment().up.add_unsent(block, missing);
    arrived_.emplace_back(&block, missing);
  }
}

std::vector<Interval> Call::send(Expansion& flat, bool updates) {
  Attached attached = attach(flat, transaction_, updates);
  shipment().up.reserve(flat.pieces.size());
  for (const Gap& skipped : flat.gaps) {
    Block* const block = flat.pieces[skipped.area].block;
    if (block == nullptr || !block->fresh) continue;
    (skipped.scratch ? block->more().scratch : block->more().missing).add(skipped.host);
  }
  flat.in_order([&](PieceId id) {
    const Piece& item = flat.pieces[id];
    if (DualFlags* const dual = flat.dual_of(item)) sync_host_side(*dual, item, updates);
    if (item.block != nullptr && item.moves) plan_item_upload(flat, item, updates);
  });
  std::vector<Interval> kept;
  for (const auto& [block, length] : stale_lengths_of(attached.reshaped)) {
    shipment().up.add(*block, length);
    kept.push_back(length);
  }
  std::ranges::sort(kept, {}, &Interval::begin);
  state_->pointers.attach_to_new_blocks(transaction_, attached.images);
  finalize_upload(std::move(attached.images));
  return kept;
}

void Call::finalize_upload(Images values) {
  shipment().up.seal_upload(std::move(values), transaction_);
  touch(shipment().up.images().blocks);
}

void Call::erase(Recycled<Block*> blocks) {
  erased_ = std::move(blocks);
  // After a failed transfer no copy succeeds, but it must still be possible to unmap data.
  if (erased_.size() == state_->blocks.size() || table_->courier().has_failed()) return;
  Images values;
  state_->pointers.detach_from(erased_, transaction_, values);
  finalize_upload(std::move(values));
}

std::vector<std::pair<Block*, Interval>> Call::stale_lengths_of(std::span<const Reshaped> structs) {
  if (structs.empty()) return {};
  Transfer fetch(*device_);
  std::vector<std::vector<std::byte>> on_device;
  on_device.reserve(structs.size());
  for (const Reshaped& one : structs) {
    const auto [device, unbroken] = one.block->run_at(address_of(one.object));
    auto& bytes = on_device.emplace_back(std::min(unbroken, one.type->bytes));
    fetch.plan.down.add_detour(*one.block, {bytes.data(), device, std::ssize(bytes)});
  }
  wait_for_earlier_work();
  fetch.run(*context_, *context_->state, *device_);
  std::vector<std::pair<Block*, Interval>> stale;
  for (std::size_t s = 0; s < structs.size(); ++s) {
    for (const Interval& word : stale_lengths(structs[s], on_device[s])) {
      stale.emplace_back(structs[s].block, word);
    }
  }
  return stale;
}

void Call::touch(Block& block) {
  wait_ticket_ = std::max(wait_ticket_, block.busy);
  // The hooks of twins are the user's code, which must run on the user's thread.
  if (block.kind == Block::Kind::twinned) wait_ = Wait::yes;
  if (wait_ == Wait::no) used_.push_back(&block);
}

void Call::touch(std::span<Block* const> blocks) {
  if (wait_ == Wait::yes && table_->courier().is_quiet()) return;
  for (Block* const block : blocks) touch(*block);
}

std::vector<Checkpoint> Call::earlier_work() {
  const Instance& instance = context_->instance;
  if (instance.on_host) {
    instance.fence();
    return {};
  }
  std::vector work{device_->backend().checkpoint(instance.stream)};
  for (const auto& loop : state_->loops) work.push_back(loop.second);
  return work;
}

void Call::wait_for_earlier_work() {
  if (std::exchange(has_waited_, true)) return;
  table_->courier().wait_for_all();
  for (const Checkpoint& event : earlier_work()) event();
  state_->loops.clear();
}

Token Call::finish(const std::function<void()>& commit) {
  Courier& async = table_->courier();
  if (device_->backend().poisons_buffers()) {
    auto& ranges = transfer_->to_poison;
    for (const Block* const block : transaction_.fresh()) {
      const Interval memory = block->memory();
      if (memory.size() == 0) continue;
      if (ranges.empty() || ranges.back().end != memory.begin) ranges.push_back(memory);
      ranges.back().end = memory.end;
    }
  }
  const bool has_copies = !shipment().up.empty() || !shipment().down.empty() ||
                          shipment().has_twins() || !transfer_->to_poison.empty();
  const auto commit_all = [&] {
    transaction_.commit();
    for (const auto& [block, range] : arrived_) block->extra->missing.remove(range);
    commit();
    const Images& values = shipment().up.images();
    state_->pointers.note(values.blocks, values.has_unlisted);
    if (!erased_.empty()) state_->pointers.forget(erased_, state_->blocks);
    state_->blocks.erase(erased_, transfer_->deferred);
  };
  if (wait_ == Wait::yes || (!has_copies && erased_.empty() && async.done(wait_ticket_))) {
    has_copies || !erased_.empty() ? wait_for_earlier_work() : async.wait_for(wait_ticket_);
    if (has_copies || (erased_.empty() && wait_ticket_ != 0)) async.check();
    if (has_copies) transfer_->run(*context_, *context_->state, *device_);
    commit_all();
    return {};
  }

  // Running out of pinned memory must show now, while the operation can still be rolled back.
  if (async.done(async.latest()) && (shipment().up.needs_ring() || shipment().down.needs_ring())) {
    device_->rings().take(device_->shape().ring_bytes);
  }
  transfer_->earlier_work = earlier_work();
  const Courier::Ticket ticket = async.latest() + 1;
  for (Block* const block : used_) block->busy = ticket;
  if (!erased_.empty()) state_->last_exit = ticket;
  commit_all();
  // The task must own neither the executor nor the device, whose destructors wait for it.
  const Context options{
      .instance = {}, .options = {.trace = context_->options.trace}, .state = nullptr};
  return Token(
      async.post([transfer = std::move(transfer_), options, executor = context_->state.get(),
                  device = device_.get()] { transfer->run(options, *executor, *device); }),
      std::make_shared<std::pair<std::shared_ptr<ExecutorState>, std::shared_ptr<Device>>>(
          context_->state, device_));
}

void Call::Transfer::run(const Context& context, ExecutorState& executor, Device& device) {
  for (const Checkpoint& event : earlier_work) event();
  Records metrics(context.options.trace);
  metrics.keep(executor, &device, [&] {
    const Device::Lease queues = device.lease_queues();
    const auto copy_all = [&](Channel::Way direction, const Manifest& list) {
      if (list.empty()) return;
      Channel channel(direction, device.staging(), *queues, metrics.timeline, metrics.statistics);
      list.submit(channel, metrics.tally);
      channel.flush();
    };
    for (const Interval& range : to_poison) {
      queues->upload->fill(pointer_to(range.begin), range.size(), poison);
    }
    copy_all(Channel::Way::up, plan.up);
    const bool unpacked = plan.unpack_to(context);
    if (plan.pack_from(context) || unpacked) context.instance.fence();
    copy_all(Channel::Way::down, plan.down);
    plan.unpack_from();
  });
}

}  // namespace millrace::detail

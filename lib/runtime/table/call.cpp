// Plans the uploads of a mapping operation, and runs or queues its transfers.
#include "runtime/table/call.hpp"

#include <algorithm>
#include <millrace/core/error.hpp>

#include "runtime/records.hpp"
#include "runtime/table/twin_checks.hpp"

namespace millrace::detail {
namespace {

/// Brings the host side of a DualView up to date, if it is about to be uploaded or used in place.
void sync_host_side(DualFlags& flags, const Piece& piece, bool updates) {
  const bool in_place = piece.block == nullptr;
  if (in_place || piece.block->fresh || (piece.flow.to && (updates || piece.flow.always))) {
    flags.sync_host();
  }
  if (in_place && piece.flow.from) flags.modify_host();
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
      draft_(state_->blocks, &table_->heap()),
      transfer_(std::make_shared<Transfer>(*device_)) {}

Call::Call(const Context& context, Wait wait)
    : Call(context, context.state->device(context.instance), wait) {}

Expansion Call::expand(std::span<const Clause> clauses, Expanding how, IfAbsent if_absent) {
  Backend& backend = device_->backend();
  how.creates = if_absent == IfAbsent::create;
  how.shared = how.shared || shares_memory(*context_);
  how.most_bytes = static_cast<Index>(backend.memory_bytes());
  how.settle = [this] { settle(); };
  Expansion expansion = detail::expand(clauses, how, draft_);
  resolve(expansion, if_absent, draft_, backend);
  allocate(draft_.fresh(), table_->heap());
  if (how.creates) {
    add_snapshots(expansion);
    check_one_copy(expansion, draft_);
  }
  // Data without a block is used in place, so an earlier download into it must finish first.
  const auto is_in_place = [&](const Root& root) {
    return root.top != no_piece && expansion.pieces[root.top].block == nullptr;
  };
  if (std::ranges::any_of(expansion.roots, is_in_place)) busy_ = std::max(busy_, state_->last_exit);
  return expansion;
}

void Call::send(const Expansion& expansion, const Piece& piece, bool updates) {
  Block& block = *piece.block;
  const Flow flow = piece.flow;
  // A later region may read any part of the block, so all of it is uploaded unless it is `alloc`.
  const bool fills =
      flow.fill || piece.role == Piece::Role::twinned ||
      (flow.scratch && !block.scratch && piece.role == Piece::Role::area && !piece.optional);
  const bool whole = block.fresh ? fills : flow.to && (updates || flow.always);
  if (whole && block.fresh && piece.form == Piece::Form::hull && !block.has_gaps()) {
    shipment().up.add(block, piece.host);
  } else if (whole) {
    shipment().add(Channel::Way::up, expansion, piece, draft_);
  } else if (block.fresh) {
    shipment().up.add_unsent(expansion, piece);
  }
  if (!block.extra || block.extra->missing.empty() || (updates && !whole)) return;
  for (const Interval& missing : block.extra->missing.within(piece.host)) {
    flow.fill ? shipment().up.add(block, missing) : shipment().up.add_unsent(block, missing);
    arrived_.emplace_back(&block, missing);
  }
}

std::vector<Interval> Call::send(Expansion& expansion, bool updates) {
  Attached attached = attach(expansion, draft_, updates);
  shipment().up.reserve(expansion.pieces.size());
  for (const Gap& gap : expansion.gaps) {
    Block* const block = expansion.pieces[gap.area].block;
    if (block == nullptr || !block->fresh) continue;
    (gap.scratch ? block->more().scratch : block->more().missing).add(gap.host);
  }
  expansion.in_order([&](PieceId id) {
    const Piece& piece = expansion.pieces[id];
    if (DualFlags* const dual = expansion.dual_of(piece)) sync_host_side(*dual, piece, updates);
    if (piece.block != nullptr && piece.moves) send(expansion, piece, updates);
  });
  std::vector<Interval> kept;
  for (const auto& [block, length] : stale_lengths_of(attached.reshaped)) {
    shipment().up.add(*block, length);
    kept.push_back(length);
  }
  std::ranges::sort(kept, {}, &Interval::begin);
  state_->pointers.attach_to_new_blocks(draft_, attached.images);
  seal_upload(std::move(attached.images));
  return kept;
}

void Call::seal_upload(Images images) {
  shipment().up.seal_upload(std::move(images), draft_);
  touch(shipment().up.images().blocks);
}

void Call::erase(Recycled<Block*> blocks) {
  dying_ = std::move(blocks);
  // After a failed transfer no copy succeeds, but it must still be possible to unmap data.
  if (dying_.size() == state_->blocks.size() || table_->courier().has_failed()) return;
  Images images;
  state_->pointers.detach_from(dying_, draft_, images);
  seal_upload(std::move(images));
}

std::vector<std::pair<Block*, Interval>> Call::stale_lengths_of(std::span<const Reshaped> structs) {
  if (structs.empty()) return {};
  Transfer fetch(*device_);
  std::vector<std::vector<std::byte>> on_device;
  on_device.reserve(structs.size());
  for (const Reshaped& one : structs) {
    const auto [device, unbroken] = one.block->run_at(address_of(one.object));
    auto& bytes = on_device.emplace_back(std::min(unbroken, one.type->bytes));
    fetch.shipment.down.add_detour(*one.block, {bytes.data(), device, std::ssize(bytes)});
  }
  settle();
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
  busy_ = std::max(busy_, block.busy);
  // The hooks of twins are the user's code, which must run on the user's thread.
  if (block.kind == Block::Kind::twinned) wait_ = Wait::yes;
  if (wait_ == Wait::no) touched_.push_back(&block);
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

void Call::settle() {
  if (std::exchange(settled_, true)) return;
  table_->courier().wait_for_all();
  for (const Checkpoint& checkpoint : earlier_work()) checkpoint();
  state_->loops.clear();
}

Token Call::finish(const std::function<void()>& commit) {
  Courier& courier = table_->courier();
  if (device_->backend().poisons_buffers()) {
    auto& ranges = transfer_->to_poison;
    for (const Block* const block : draft_.fresh()) {
      const Interval memory = block->memory();
      if (memory.size() == 0) continue;
      if (ranges.empty() || ranges.back().end != memory.begin) ranges.push_back(memory);
      ranges.back().end = memory.end;
    }
  }
  const bool moves = !shipment().up.empty() || !shipment().down.empty() || shipment().has_twins() ||
                     !transfer_->to_poison.empty();
  const auto commit_all = [&] {
    draft_.commit();
    for (const auto& [block, range] : arrived_) block->extra->missing.remove(range);
    commit();
    const Images& images = shipment().up.images();
    state_->pointers.note(images.blocks, images.has_unlisted);
    if (!dying_.empty()) state_->pointers.forget(dying_, state_->blocks);
    state_->blocks.erase(dying_, transfer_->remains);
  };
  if (wait_ == Wait::yes || (!moves && dying_.empty() && courier.done(busy_))) {
    moves || !dying_.empty() ? settle() : courier.wait_for(busy_);
    if (moves || (dying_.empty() && busy_ != 0)) courier.check();
    if (moves) transfer_->run(*context_, *context_->state, *device_);
    commit_all();
    return {};
  }

  // Running out of pinned memory must show now, while the operation can still be rolled back.
  if (courier.done(courier.latest()) &&
      (shipment().up.needs_ring() || shipment().down.needs_ring())) {
    device_->rings().take(device_->shape().ring_bytes);
  }
  transfer_->earlier_work = earlier_work();
  const Courier::Ticket ticket = courier.latest() + 1;
  for (Block* const block : touched_) block->busy = ticket;
  if (!dying_.empty()) state_->last_exit = ticket;
  commit_all();
  // The task must own neither the executor nor the device, whose destructors wait for it.
  const Context options{
      .instance = {}, .options = {.trace = context_->options.trace}, .state = nullptr};
  return Token(
      courier.post([transfer = std::move(transfer_), options, executor = context_->state.get(),
                    device = device_.get()] { transfer->run(options, *executor, *device); }),
      std::make_shared<std::pair<std::shared_ptr<ExecutorState>, std::shared_ptr<Device>>>(
          context_->state, device_));
}

void Call::Transfer::run(const Context& context, ExecutorState& executor, Device& device) {
  for (const Checkpoint& checkpoint : earlier_work) checkpoint();
  Records records(context.options.trace);
  records.keep(executor, &device, [&] {
    const Device::Lease queues = device.lease_queues();
    const auto carry = [&](Channel::Way way, const Manifest& manifest) {
      if (manifest.empty()) return;
      Channel channel(way, device.staging(), *queues, records.timeline, records.statistics);
      manifest.submit(channel, records.tally);
      channel.flush();
    };
    for (const Interval& range : to_poison) {
      queues->upload->fill(pointer_to(range.begin), range.size(), poison);
    }
    carry(Channel::Way::up, shipment.up);
    const bool unpacked = shipment.unpack_to(context);
    if (shipment.pack_from(context) || unpacked) context.instance.fence();
    carry(Channel::Way::down, shipment.down);
    shipment.unpack_from();
  });
}

}  // namespace millrace::detail

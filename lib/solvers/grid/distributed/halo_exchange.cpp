// Packs, sends, receives and unpacks the halos of one array.
#include "solvers/grid/distributed/halo_exchange.hpp"

#include "core/arithmetic.hpp"

namespace millrace::detail::grid {
namespace {

Side opposite(Side side) { return side == low ? high : low; }

std::span<std::byte> message_of(const SlabView& box) {
  return {box.array.data, static_cast<std::size_t>(round_up(box.array.bytes(), message_unit))};
}

}  // namespace

HaloExchange::Transport HaloExchange::transport_for(const GridSolverState& state) {
  if (shares_memory(state.context)) return Transport::host;
  const bool direct =
      !state.context.instance.on_host && state.group.ranks().communicator()->takes_device_memory;
  return direct ? Transport::device : Transport::staged;
}

HaloExchange::Shape HaloExchange::Shape::of_field(const Subdomain& subdomain, int halo) {
  return {subdomain.stored(0),
          {subdomain.has_neighbour(low) ? halo : 0, subdomain.has_neighbour(high) ? halo : 0}};
}

HaloExchange::Shape HaloExchange::Shape::of_window(const Subdomain& subdomain, int halo) {
  Shape shape = of_field(subdomain, halo);
  shape.own = subdomain.own.grown(subdomain.radius());
  if (subdomain.has_neighbour(low) && !subdomain.has_seam(low))
    shape.own.begin = subdomain.own.begin;
  if (subdomain.has_neighbour(high) && !subdomain.has_seam(high)) shape.own.end = subdomain.own.end;
  for (const Side side : both_sides)
    shape.widths[side] += subdomain.has_seam(side) ? subdomain.radius() : 0;
  return shape;
}

Index HaloExchange::Shape::bytes(Index layer_bytes) const {
  return 3 * (round_up(widths[low] * layer_bytes, message_unit) +
              round_up(widths[high] * layer_bytes, message_unit));
}

HaloExchange::HaloExchange(GridSolverState& state, const SlabCopier& copier, Transport transport,
                           const SlabView& model, const Shape& shape)
    : state_(&state),
      copier_(&copier),
      transport_(transport),
      communicator_(state.group.is_single_rank() ? nullptr : state.group.ranks().communicator()) {
  for (const Side side : both_sides) {
    if (state.subdomain.has_neighbour(side)) sides_.push_back(side);
  }
  const auto bytes = static_cast<std::size_t>(shape.bytes(model.layer_bytes()));
  if (bytes == 0) return;
  if (transport == Transport::host) {
    memory_ = std::make_unique<std::byte[]>(bytes);  // NOLINT(modernize-avoid-c-arrays)
  } else if (transport == Transport::device) {
    memory_ = state.device()->allocate_buffers(static_cast<Index>(bytes));
  } else {
    memory_ = state.device()->status_buffers().allocate(bytes);
  }
  auto* next = static_cast<std::byte*>(memory_.get());
  const auto box = [&](IntInterval layers) {
    const SlabView made = model.packed(layers, next);
    next += message_of(made).size();
    return made;
  };
  for (const Side side : both_sides) {
    const int edge = side == low ? shape.own.begin : shape.own.end;
    const IntInterval below{edge - shape.widths[side], edge};
    const IntInterval above{edge, edge + shape.widths[side]};
    if (shape.widths[side] == 0) continue;
    neighbours_[side].outbox = box(side == low ? above : below);
    for (SlabView& inbox : neighbours_[side].inboxes) inbox = box(side == low ? below : above);
  }
  if (communicator_ != nullptr) return;
  for (const Side side : both_sides) {
    for (SlabView& inbox : neighbours_[side].inboxes)
      inbox.array.data = neighbours_[opposite(side)].outbox.array.data;
  }
}

void HaloExchange::post(const SlabView& array, std::span<const Side> sides) {
  state_->group.run_deferring_errors([&] {
    for (const Side side : sides)
      copier_->copy(neighbours_[side].outbox, array, neighbours_[side].outbox.range());
    // After this fence, no kernel reads an inbox either.
    copier_->fence();
  });
  if (communicator_ == nullptr) return;
  for (const Side side : sides) {
    Neighbour& neighbour = neighbours_[side];
    neighbour.sending =
        communicator_->send(state_->subdomain.neighbour[side], side, message_of(neighbour.outbox));
    ++neighbour.sent;
    if (transport_ == Transport::staged)
      communicator_->traffic.bytes_staged += message_of(neighbour.outbox).size();
  }
}

void HaloExchange::listen(Side side) {
  Neighbour& neighbour = neighbours_[side];
  if (neighbour.receiving) return;
  neighbour.receiving =
      communicator_->receive(state_->subdomain.neighbour[side], opposite(side),
                             message_of(neighbour.inboxes[(neighbour.received + 1) % 2]));
}

void HaloExchange::send(const SlabView& array) {
  await_both();
  for (Neighbour& neighbour : neighbours_) neighbour.sending.reset();
  post(array, sides_);
  if (communicator_ == nullptr) return;
  for (const Side side : sides_) {
    if (++neighbours_[side].expected > neighbours_[side].received) listen(side);
  }
}

const SlabView& HaloExchange::latest(Side side) const {
  return neighbours_[side].inboxes[neighbours_[side].received % 2];
}

const SlabView& HaloExchange::await(Side side, int ahead) {
  for (Neighbour& neighbour = neighbours_[side]; neighbour.received < neighbour.expected + ahead;
       ++neighbour.received) {
    listen(side);
    neighbour.receiving.reset();
  }
  return latest(side);
}

void HaloExchange::poll() {
  for (const Neighbour& neighbour : neighbours_) {
    if (neighbour.receiving) std::ignore = neighbour.receiving->is_done();
  }
}

void HaloExchange::unpack(const SlabView& array) {
  state_->group.run_deferring_errors([&] {
    for (const Side side : sides_) copier_->copy(array, latest(side), latest(side).range());
  });
}

void HaloExchange::await_both() {
  for (const Side side : sides_) await(side);
}

void HaloExchange::fill(const SlabView& array) {
  await_both();
  unpack(array);
}

void HaloExchange::try_send(const SlabView& array) {
  std::vector<Side> idle;
  for (const Side side : sides_) {
    if (!neighbours_[side].sending || neighbours_[side].sending->is_done()) idle.push_back(side);
  }
  post(array, idle);
  for (const Side side : sides_) listen(side);
}

void HaloExchange::fill_with_latest(const SlabView& array) {
  for (Neighbour& neighbour : neighbours_) {
    if (!neighbour.receiving || !neighbour.receiving->is_done()) continue;
    neighbour.receiving.reset();
    ++neighbour.received;
  }
  unpack(array);
}

void HaloExchange::drain() {
  state_->group.run_deferring_errors([&] { copier_->fence(); });
  const auto sent = state_->group.gather(std::array{neighbours_[low].sent, neighbours_[high].sent});
  for (const Side side : sides_) {
    neighbours_[side].expected = sent[state_->subdomain.neighbour[side]][opposite(side)];
    await(side);
  }
}

}  // namespace millrace::detail::grid

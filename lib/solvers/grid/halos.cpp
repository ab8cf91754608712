// Packs, sends, receives and unpacks the halos of one array.
#include "solvers/grid/halos.hpp"

#include "core/arithmetic.hpp"

namespace millrace::detail::grid {
namespace {

Side opposite(Side side) { return side == low ? high : low; }

std::span<std::byte> message_of(const Layers& box) {
  return {box.array.data, static_cast<std::size_t>(round_up(box.array.bytes(), message_unit))};
}

}  // namespace

Halos::Way Halos::way_in_space(const Rig& state) {
  if (!state.is_far()) return Way::host;
  const bool direct =
      !state.context.instance.on_host && state.team.ranks().peers()->takes_device_memory;
  return direct ? Way::device : Way::staged;
}

Halos::Shape Halos::Shape::of_field(const Part& subdomain, int halo) {
  return {subdomain.held(0), {subdomain.has(low) ? halo : 0, subdomain.has(high) ? halo : 0}};
}

Halos::Shape Halos::Shape::of_window(const Part& subdomain, int halo) {
  Shape shape = of_field(subdomain, halo);
  shape.own = subdomain.own.grown(subdomain.reach());
  if (subdomain.has(low) && !subdomain.has_seam(low)) shape.own.begin = subdomain.own.begin;
  if (subdomain.has(high) && !subdomain.has_seam(high)) shape.own.end = subdomain.own.end;
  for (const Side side : both_sides)
    shape.taken[side] += subdomain.has_seam(side) ? subdomain.reach() : 0;
  return shape;
}

Index Halos::Shape::bytes(Index layer_bytes) const {
  return 3 * (round_up(taken[low] * layer_bytes, message_unit) +
              round_up(taken[high] * layer_bytes, message_unit));
}

Halos::Halos(Rig& state, const Mover& copier, Way transport, const Layers& model,
             const Shape& shape)
    : state_(&state),
      copier_(&copier),
      transport_(transport),
      communicator_(state.team.is_alone() ? nullptr : state.team.ranks().peers()) {
  const auto bytes = static_cast<std::size_t>(shape.bytes(model.layer_bytes()));
  if (bytes == 0) return;
  if (transport == Way::host) {
    memory_ = std::make_unique<std::byte[]>(bytes);  // NOLINT(modernize-avoid-c-arrays)
  } else {
    memory_ = (transport == Way::device ? state.device()->buffers() : state.device()->reports())
                  .take(bytes);
  }
  auto* next = static_cast<std::byte*>(memory_.get());
  const auto box = [&](IntInterval layers) {
    const Layers made = model.packed(layers, next);
    next += message_of(made).size();
    return made;
  };
  for (const Side side : both_sides) {
    const int edge = side == low ? shape.own.begin : shape.own.end;
    const IntInterval below{edge - shape.taken[side], edge};
    const IntInterval above{edge, edge + shape.taken[side]};
    if (shape.taken[side] == 0) continue;
    neighbours_[side].outbox = box(side == low ? above : below);
    for (Layers& inbox : neighbours_[side].inboxes) inbox = box(side == low ? below : above);
  }
  if (communicator_ != nullptr) return;
  for (const Side side : both_sides) {
    for (Layers& inbox : neighbours_[side].inboxes)
      inbox.array.data = neighbours_[opposite(side)].outbox.array.data;
  }
}

void Halos::post(const Layers& array, const std::array<bool, 2>& sides) {
  state_->team.attempt([&] {
    for (const Side side : both_sides) {
      if (sides[side])
        copier_->copy(neighbours_[side].outbox, array, neighbours_[side].outbox.span());
    }
    // After this fence, no kernel reads an inbox either.
    copier_->fence();
  });
  for (const Side side : both_sides) {
    if (!sides[side] || communicator_ == nullptr) continue;
    Neighbour& neighbour = neighbours_[side];
    neighbour.sending =
        communicator_->send(state_->part.neighbour[side], side, message_of(neighbour.outbox));
    ++neighbour.sent;
    if (transport_ == Way::staged)
      communicator_->traffic.bytes_staged += message_of(neighbour.outbox).size();
  }
}

void Halos::listen(Side side) {
  Neighbour& neighbour = neighbours_[side];
  if (neighbour.receiving) return;
  neighbour.receiving =
      communicator_->receive(state_->part.neighbour[side], opposite(side),
                             message_of(neighbour.inboxes[(neighbour.received + 1) % 2]));
}

void Halos::send(const Layers& array) {
  const Part& subdomain = state_->part;
  await_both();
  for (Neighbour& neighbour : neighbours_) neighbour.sending.reset();
  post(array, {subdomain.has(low), subdomain.has(high)});
  for (const Side side : both_sides) {
    if (!subdomain.has(side) || communicator_ == nullptr) continue;
    if (++neighbours_[side].expected > neighbours_[side].received) listen(side);
  }
}

const Layers& Halos::latest(Side side) const {
  return neighbours_[side].inboxes[neighbours_[side].received % 2];
}

const Layers& Halos::await(Side side, int ahead) {
  for (Neighbour& neighbour = neighbours_[side]; neighbour.received < neighbour.expected + ahead;
       ++neighbour.received) {
    listen(side);
    neighbour.receiving.reset();
  }
  return latest(side);
}

void Halos::poll() {
  for (const Neighbour& neighbour : neighbours_) {
    if (neighbour.receiving) std::ignore = neighbour.receiving->is_done();
  }
}

void Halos::unpack(const Layers& array) {
  state_->team.attempt([&] {
    for (const Side side : both_sides) {
      if (state_->part.has(side)) copier_->copy(array, latest(side), latest(side).span());
    }
  });
}

void Halos::await_both() {
  for (const Side side : both_sides) {
    if (state_->part.has(side)) await(side);
  }
}

void Halos::fill(const Layers& array) {
  await_both();
  unpack(array);
}

void Halos::offer(const Layers& array) {
  const auto is_free = [&](Side side) {
    return state_->part.has(side) &&
           (!neighbours_[side].sending || neighbours_[side].sending->is_done());
  };
  post(array, {is_free(low), is_free(high)});
  for (const Side side : both_sides) {
    if (state_->part.has(side)) listen(side);
  }
}

void Halos::fill_with_latest(const Layers& array) {
  for (Neighbour& neighbour : neighbours_) {
    if (!neighbour.receiving || !neighbour.receiving->is_done()) continue;
    neighbour.receiving.reset();
    ++neighbour.received;
  }
  unpack(array);
}

void Halos::settle() {
  state_->team.attempt([&] { copier_->fence(); });
  const auto sent = state_->team.gather(std::array{neighbours_[low].sent, neighbours_[high].sent});
  for (const Side side : both_sides) {
    if (!state_->part.has(side)) continue;
    neighbours_[side].expected = sent[state_->part.neighbour[side]][opposite(side)];
    await(side);
  }
}

}  // namespace millrace::detail::grid

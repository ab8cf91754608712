#include "solvers/grid/halos.hpp"

#include "core/arithmetic.hpp"

namespace millrace::detail::grid {
namespace {

Side opposite(Side side) { return side == low ? high : low; }

std::span<std::byte> message_of(const Layers& box) {
  return {box.array.data, static_cast<std::size_t>(round_up(box.array.bytes(), message_unit))};
}

}  // namespace

Halos::Way Halos::way_in_space(const Rig& rig) {
  if (!rig.is_far()) return Way::host;
  const bool direct =
      !rig.context.instance.on_host && rig.team.ranks().peers()->takes_device_memory;
  return direct ? Way::device : Way::staged;
}

Halos::Shape Halos::Shape::of_field(const Part& part, int halo) {
  return {part.held(0), {part.has(low) ? halo : 0, part.has(high) ? halo : 0}};
}

Halos::Shape Halos::Shape::of_window(const Part& part, int halo) {
  Shape shape = of_field(part, halo);
  shape.own = part.own.grown(part.reach());
  if (part.has(low) && !part.has_seam(low)) shape.own.begin = part.own.begin;
  if (part.has(high) && !part.has_seam(high)) shape.own.end = part.own.end;
  for (const Side side : both_sides) shape.taken[side] += part.has_seam(side) ? part.reach() : 0;
  return shape;
}

Index Halos::Shape::bytes(Index layer_bytes) const {
  return 3 * (round_up(taken[low] * layer_bytes, message_unit) +
              round_up(taken[high] * layer_bytes, message_unit));
}

Halos::Halos(Rig& rig, const Mover& mover, Way way, const Layers& model, const Shape& shape)
    : rig_(&rig),
      mover_(&mover),
      way_(way),
      peers_(rig.team.is_alone() ? nullptr : rig.team.ranks().peers()) {
  const auto bytes = static_cast<std::size_t>(shape.bytes(model.layer_bytes()));
  if (bytes == 0) return;
  if (way == Way::host) {
    memory_ = std::make_unique<std::byte[]>(bytes);  // NOLINT(modernize-avoid-c-arrays)
  } else {
    memory_ = (way == Way::device ? rig.device()->buffers() : rig.device()->reports()).take(bytes);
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
    links_[side].outbox = box(side == low ? above : below);
    for (Layers& inbox : links_[side].inboxes) inbox = box(side == low ? below : above);
  }
  if (peers_ != nullptr) return;
  for (const Side side : both_sides) {
    for (Layers& inbox : links_[side].inboxes)
      inbox.array.data = links_[opposite(side)].outbox.array.data;
  }
}

void Halos::post(const Layers& array, const std::array<bool, 2>& sides) {
  rig_->team.attempt([&] {
    for (const Side side : both_sides) {
      if (sides[side]) mover_->copy(links_[side].outbox, array, links_[side].outbox.span());
    }
    // From here on, no kernel reads an inbox either.
    mover_->fence();
  });
  for (const Side side : both_sides) {
    if (!sides[side] || peers_ == nullptr) continue;
    Link& link = links_[side];
    link.sending = peers_->send(rig_->part.neighbour[side], side, message_of(link.outbox));
    ++link.sent;
    if (way_ == Way::staged) peers_->traffic.bytes_staged += message_of(link.outbox).size();
  }
}

void Halos::listen(Side side) {
  Link& link = links_[side];
  if (link.receiving) return;
  link.receiving = peers_->receive(rig_->part.neighbour[side], opposite(side),
                                   message_of(link.inboxes[(link.received + 1) % 2]));
}

void Halos::send(const Layers& array) {
  const Part& part = rig_->part;
  for (const Side side : both_sides) {
    if (part.has(side)) await(side);
  }
  for (Link& link : links_) link.sending.reset();
  post(array, {part.has(low), part.has(high)});
  for (const Side side : both_sides) {
    if (!part.has(side) || peers_ == nullptr) continue;
    if (++links_[side].expected > links_[side].received) listen(side);
  }
}

const Layers& Halos::latest(Side side) const {
  return links_[side].inboxes[links_[side].received % 2];
}

const Layers& Halos::await(Side side, int ahead) {
  for (Link& link = links_[side]; link.received < link.expected + ahead; ++link.received) {
    listen(side);
    link.receiving.reset();
  }
  return latest(side);
}

void Halos::poll() {
  for (const Link& link : links_) {
    if (link.receiving) std::ignore = link.receiving->is_done();
  }
}

void Halos::unpack(const Layers& array) {
  rig_->team.attempt([&] {
    for (const Side side : both_sides) {
      if (rig_->part.has(side)) mover_->copy(array, latest(side), latest(side).span());
    }
  });
}

void Halos::fill(const Layers& array) {
  for (const Side side : both_sides) {
    if (rig_->part.has(side)) await(side);
  }
  unpack(array);
}

void Halos::offer(const Layers& array) {
  const auto is_free = [&](Side side) {
    return rig_->part.has(side) && (!links_[side].sending || links_[side].sending->is_done());
  };
  post(array, {is_free(low), is_free(high)});
  for (const Side side : both_sides) {
    if (rig_->part.has(side)) listen(side);
  }
}

void Halos::fill_with_latest(const Layers& array) {
  for (Link& link : links_) {
    if (!link.receiving || !link.receiving->is_done()) continue;
    link.receiving.reset();
    ++link.received;
  }
  unpack(array);
}

void Halos::settle() {
  rig_->team.attempt([&] { mover_->fence(); });
  const auto sent = rig_->team.gather(std::array{links_[low].sent, links_[high].sent});
  for (const Side side : both_sides) {
    if (!rig_->part.has(side)) continue;
    links_[side].expected = sent[rig_->part.neighbour[side]][opposite(side)];
    await(side);
  }
}

}  // namespace millrace::detail::grid

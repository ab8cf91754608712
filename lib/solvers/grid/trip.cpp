#include "solvers/grid/trip.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"

namespace millrace::detail::grid {

Trip::Trip(Rig& rig, const StreamShape& shape, const Mover& mover, std::byte* memory,
           std::span<const std::size_t> streamed, Orders orders)
    : rig_(&rig),
      part_(&rig.part),
      shape_(&shape),
      mover_(&mover),
      streamed_(streamed),
      orders_(std::move(orders)),
      free_memory_(memory),
      slab_(rig, mover, carve(rig.field.array, scratch_layers(rig.part, shape.levels))),
      buffers_{carve(rig.field.array, shape.held), carve(rig.field.array, shape.held)} {
  for (const std::size_t w : streamed) {
    windows_.push_back(carve(rig.windows().storage(w).array, shape.held + window_margin(*part_)));
    rig.windows().place(w, windows_.back());
  }
  lag_ = (orders_.steps.empty() ? 0 : orders_.steps.back().lag) +
         (orders_.probes.empty() ? 0 : part_->reach());
}

Layers Trip::carve(const StridedArray& model, int layers) {
  const Layers all = layers_of(*part_, model);
  const Layers carved = all.packed({0, layers}, free_memory_);
  free_memory_ += round_up(layers * all.layer_bytes(), allocation_alignment);
  return carved;
}

void Trip::run(std::span<const Stretch> stretches, const Layers& target) {
  const Stretch& first = stretches.front();
  arrived_ = buffers_[0].first = buffers_[1].first = first.field.first;
  for (std::size_t w = 0; w < windows_.size(); ++w)
    windows_arrived_ = windows_[w].first = first.windows[w].first;

  Context context = rig_->context;
  const Index held_bytes = shape_->whole_bytes + shape_->work_bytes;
  context.options = {.memory_limit = static_cast<std::size_t>(shape_->slot_bytes),
                     .chunk = shape_->slab,
                     .buffers = shape_->slots,
                     .trace = context.options.trace};
  const bool writes = !orders_.steps.empty();
  const Span result = part_->held(0);

  for (const Stretch& stretch : stretches) {
    const int start = stretch.field.first;
    Feed feed{.iterations = stretch.field.span(),
              .arrays = {{rig_->field.label, stretch.field, start}},
              .visit = {}};
    if (&stretch == &stretches.back()) feed.iterations.end = result.end + lag_;
    for (std::size_t w = 0; w < windows_.size(); ++w) {
      // At a seam, a window has its two borders beside the field's layers.
      feed.arrays.push_back(
          {rig_->windows().label(streamed_[w]), stretch.windows[w], start, 2 * part_->reach()});
    }
    if (writes)
      feed.arrays.push_back({rig_->field.label, target[result], result.begin + lag_, 0, true});
    feed.visit = [&](Span front, std::span<const Layers> slabs) {
      make_room(front);
      take_in(slabs);
      work(front);
      if (writes)
        mover_->copy(slabs.back(), buffers_[orders_.steps.size() % 2], slabs.back().span());
    };
    grid::run(context, feed, held_bytes);
  }
}

void Trip::make_room(Span front) {
  const int reach = part_->reach();
  if (front.end + reach <= buffers_[0].span().end) return;
  const int first = front.begin - lag_ - ((shape_->levels + 1) * reach);
  for (Layers& buffer : buffers_) mover_->slide(buffer, first, arrived_);
  for (Layers& window : windows_) mover_->slide(window, first - (2 * reach), windows_arrived_);
}

void Trip::take_in(std::span<const Layers> slabs) {
  for (std::size_t w = 0; w < windows_.size(); ++w) {
    const Span span = slabs[w + 1].span();
    mover_->copy(windows_[w], slabs[w + 1], span.within({windows_arrived_, span.end}));
  }
  if (!windows_.empty() && slabs[1].span().size() > 0) windows_arrived_ = slabs[1].span().end;

  const Span fresh = slabs.front().span();
  if (fresh.size() == 0) return;
  mover_->copy(buffers_[0], slabs.front(), fresh);
  arrived_ = fresh.end;
  const int model = part_->has(low) ? buffers_[0].first : part_->own.begin;
  if (!primed_ && arrived_ > model) prime(model);
  const bool zeros = std::ranges::count(orders_.probes, Probe::residual_at_zero) > 0;
  if (zeros || !orders_.steps.empty()) slab_.copy_borders(buffers_[0], buffers_[1], fresh, zeros);
}

// Tiles call the update on layers that have yet to come. It must at least get real values there.
void Trip::prime(int model) {
  primed_ = true;
  const Span all = buffers_[0].span();
  mover_->repeat(buffers_[0], model, {arrived_, all.end});
  if (!orders_.steps.empty()) mover_->copy(buffers_[1], buffers_[0], all);
  for (const Layers& window : windows_) {
    mover_->repeat(window, window.first + (model - all.begin),
                   {windows_arrived_, window.span().end});
  }
}

void Trip::work(Span front) const {
  const int probed = orders_.probes.empty() ? 0 : part_->reach();
  const auto behind = [&](int lag) { return Span{front.begin - lag, front.end - lag}; };
  std::size_t turns = 0;
  for (const Step& step : orders_.steps) {
    const Span layers = behind(step.lag).within(part_->widened(step.to_come + probed));
    slab_.take(step, buffers_[turns % 2], buffers_[1 - (turns % 2)], layers);
    ++turns;
  }
  for (const Probe probe : orders_.probes) {
    const Layers& values = buffers_[probe == Probe::residual_at_zero ? 1 : turns % 2];
    slab_.probe(probe, values, behind(lag_).within(part_->own), orders_.scale);
  }
}

}  // namespace millrace::detail::grid

// Slides two device buffers along a streamed field, and runs the passes of one trip in them.
#include "solvers/grid/streamed/trip.hpp"

#include <algorithm>
#include <utility>

#include "core/arithmetic.hpp"

namespace millrace::detail::grid {

Trip::Trip(GridSolverState& state, const StreamingPlan& shape, const SlabCopier& copier,
           std::byte* memory, std::span<const std::size_t> streamed, Orders orders)
    : state_(&state),
      subdomain_(&state.subdomain),
      shape_(&shape),
      copier_(&copier),
      streamed_(streamed),
      orders_(std::move(orders)),
      free_memory_(memory),
      slab_(state, copier,
            carve(state.field.array, scratch_layers(state.subdomain, shape.substeps))),
      buffers_{carve(state.field.array, shape.buffer_layers),
               carve(state.field.array, shape.buffer_layers)} {
  for (const std::size_t w : streamed) {
    windows_.push_back(
        carve(state.windows().storage(w).array, shape.buffer_layers + window_margin(*subdomain_)));
    state.windows().place(w, windows_.back());
  }
  const int radius = subdomain_->radius();
  const FusedSweeps last = writes() ? orders_.steps.back() : FusedSweeps{.substeps = 0};
  const int last_read = last.lag + (last.substeps * radius);
  const int probed = orders_.probes.empty() ? 0 : radius;
  // After an even number of steps, the result is copied over what the last one has read.
  lag_ = std::max(orders_.steps.size() % 2 == 0 ? last_read : last.lag, last.lag + probed);
  back_ = std::max(last_read, lag_ + probed) + radius;
}

SlabView Trip::carve(const StridedArray& model, int layers) {
  const SlabView all = slab_of(*subdomain_, model);
  const SlabView carved = all.packed({0, layers}, free_memory_);
  free_memory_ += round_up(layers * all.layer_bytes(), allocation_alignment);
  return carved;
}

void Trip::run(std::span<const Stretch> stretches, const SlabView& target) {
  const Stretch& first = stretches.front();
  arrived_ = worked_ = prepared_ = buffers_[0].first = buffers_[1].first = first.field.first;
  for (std::size_t w = 0; w < windows_.size(); ++w)
    windows_arrived_ = windows_[w].first = first.windows[w].first;

  ExecutorContext context = state_->context;
  const Index held_bytes = shape_->whole_bytes + shape_->work_bytes;
  context.options = {.memory_limit = static_cast<std::size_t>(shape_->slot_bytes),
                     .chunk = shape_->piece,
                     .buffers = shape_->slots,
                     .trace = context.options.trace};
  const IntInterval result = subdomain_->stored(0);
  const int delay = lag_ + (writes() ? shape_->slab : 0);

  for (const Stretch& stretch : stretches) {
    const int start = stretch.field.first;
    Feed feed{.iterations = stretch.field.range(),
              .arrays = {{state_->field.label, stretch.field, start}},
              .visit = {}};
    const bool is_last = &stretch == &stretches.back();
    if (is_last) feed.iterations.end = result.end + delay;
    for (std::size_t w = 0; w < windows_.size(); ++w) {
      // At a seam, a window has its two borders beside the field's layers.
      feed.arrays.push_back({state_->windows().label(streamed_[w]), stretch.windows[w], start,
                             2 * subdomain_->radius()});
    }
    if (writes())
      feed.arrays.push_back({state_->field.label, target[result], result.begin + delay, 0, true});
    feed.visit = [&](IntInterval front, std::span<const SlabView> pieces) {
      visit(front, pieces, is_last && front.end == feed.iterations.end);
    };
    grid::run(context, feed, held_bytes);
  }
}

void Trip::visit(IntInterval front, std::span<const SlabView> pieces, bool is_last) {
  if (front.begin == worked_) make_room_for_arrivals();
  take_in(pieces);
  if (writes()) copier_->copy(pieces.back(), buffers_[1], pieces.back().range());
  if (front.end + shape_->piece <= worked_ + shape_->slab && !is_last) return;
  front.begin = std::exchange(worked_, front.end);
  prepare_second_buffer(front);
  work(front);
}

void Trip::make_room_for_arrivals() {
  const int radius = subdomain_->radius();
  if (worked_ + shape_->slab + radius <= buffers_[0].range().end) return;
  copier_->slide(buffers_[0], worked_ - back_, arrived_);
  for (SlabView& window : windows_)
    copier_->slide(window, worked_ - back_ - (2 * radius), windows_arrived_);
}

void Trip::take_in(std::span<const SlabView> pieces) {
  for (std::size_t w = 0; w < windows_.size(); ++w) {
    const IntInterval span = pieces[w + 1].range();
    copier_->copy(windows_[w], pieces[w + 1], span.within({windows_arrived_, span.end}));
  }
  if (!windows_.empty() && !pieces[1].range().empty()) windows_arrived_ = pieces[1].range().end;

  const IntInterval fresh = pieces.front().range();
  copier_->copy(buffers_[0], pieces.front(), fresh);
  if (!fresh.empty()) arrived_ = fresh.end;
}

void Trip::prepare_second_buffer(IntInterval front) {
  if (front.end + subdomain_->radius() > buffers_[1].range().end) {
    const int still_to_leave = front.end - shape_->slab - lag_;
    copier_->slide(buffers_[1], std::min(front.begin - back_, still_to_leave), prepared_);
  }
  const IntInterval fresh{std::exchange(prepared_, arrived_), arrived_};
  const int model = subdomain_->has_neighbour(low) ? buffers_[0].first : subdomain_->own.begin;
  if (!primed_ && arrived_ > model) prime(model);
  if (writes()) slab_.copy_borders(buffers_[0], buffers_[1], fresh);
}

// Tiles call the update on layers that have yet to come. It must at least get real values there.
void Trip::prime(int model) {
  primed_ = true;
  const IntInterval all = buffers_[0].range();
  copier_->repeat(buffers_[0], model, {arrived_, all.end});
  if (writes()) copier_->copy(buffers_[1], buffers_[0], all);
  for (const SlabView& window : windows_) {
    copier_->repeat(window, window.first + (model - all.begin),
                    {windows_arrived_, window.range().end});
  }
}

void Trip::work(IntInterval front) const {
  const int probed = orders_.probes.empty() ? 0 : subdomain_->radius();
  const auto behind = [&](int lag) { return IntInterval{front.begin - lag, front.end - lag}; };
  // A tile may read the windows wherever its input has layers. They slide with the first buffer,
  // which the second does not keep up with once a slab has been short.
  const std::array inputs{buffers_[0],
                          buffers_[1][buffers_[1].range().within(buffers_[0].range())]};
  std::size_t turns = 0;
  for (const FusedSweeps& step : orders_.steps) {
    const IntInterval layers =
        behind(step.lag).within(subdomain_->widened(step.extra_layers + probed));
    slab_.run(step, inputs[turns % 2], buffers_[1 - (turns % 2)], layers);
    ++turns;
  }
  if (writes() && turns % 2 == 0)
    copier_->copy(buffers_[1], buffers_[0], behind(lag_).within(subdomain_->own));
  for (const Diagnostic diagnostic : orders_.probes)
    slab_.evaluate(diagnostic, buffers_[turns % 2], behind(lag_).within(subdomain_->own),
                   orders_.scale);
}

}  // namespace millrace::detail::grid

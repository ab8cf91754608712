// Sweeps over a rank's part of a grid, in the space's memory.
//
// Its buffers have a deep halo. A round takes as many sweeps as that allows: first on the layers
// that need no neighbour, while the messages travel, and then on the edges.

#include <algorithm>
#include <deque>

#include "core/arithmetic.hpp"
#include "solvers/grid/halos.hpp"
#include "solvers/grid/slab.hpp"
#include "solvers/grid/sweeper.hpp"

namespace millrace::detail::grid {
namespace {

/// No GPU's tile holds more cells of a row.
constexpr int widest_block = 1024;

class PartSweeper final : public Sweeper {
 public:
  PartSweeper(Rig& rig, const Needs& needs, int depth)
      : rig_(&rig),
        part_(&rig.part),
        depth_(depth),
        levels_(pass_levels(rig, depth)),
        device_(rig.device()),
        mover_(rig.context.instance, *device_),
        arrays_(rig.context),
        slab_(rig, mover_, reserve(rig.field.array, {0, scratch_layers(rig.part, levels_)})),
        halos_(rig, mover_, Halos::way_in_space(rig), layers_of(rig.part, rig.field.array),
               Halos::Shape::of_field(rig.part, rig.halo_for(depth))) {
    field_ = rig.settle(arrays_);
    rig.refuse_held_field("the field is shared among ranks", &arrays_.declaration(0)->storage);
    const int halo = rig.halo_for(depth);
    for (int b = 0; b < needs.buffers(rig.setting); ++b)
      buffers_.push_back(reserve(field_.array, part_->held(halo)));
    copy_field(buffers_[0][field_.span()], field_);

    Windows& windows = rig.windows();
    const auto shape = Halos::Shape::of_window(*part_, halo);
    for (std::size_t w = 0; w < windows.size(); ++w) {
      if (!windows.follows(w)) continue;
      const StridedArray& array = arrays_.array(w + 1);
      const Layers& widened = widened_.emplace_back(reserve(array, shape.all()));
      mover_.copy(widened, layers_of(*part_, array), shape.own);
      window_halos_.emplace_back(rig, mover_, Halos::way_in_space(rig), widened, shape);
      windows.place(w, widened);
    }
  }

  void open() override {
    for (std::size_t w = 0; w < widened_.size(); ++w) {
      window_halos_[w].send(widened_[w]);
      window_halos_[w].fill(widened_[w]);
    }
    halos_.send(buffers_[0]);
    halos_.fill(buffers_[0]);
    // All get the borders, and near their ends real values, which tiles read but do not need.
    const IntInterval all = buffers_[0].span();
    const int near = (3 * rig_->halo_for(depth_)) + (part_->rank == 1 ? widest_block : 2);
    const IntInterval middle = all.grown(-near).within(all);
    attempt([&] {
      for (const Layers& buffer : std::span(buffers_).subspan(1)) {
        mover_.copy(buffer, buffers_[0], all.within({all.begin, middle.begin}));
        mover_.copy(buffer, buffers_[0], all.within({middle.end, all.end}));
        slab_.copy_borders(buffers_[0], buffer, middle);
      }
    });
  }

  [[nodiscard]] Pace pace(Schedule /*schedule*/) const override {
    // A check takes an exchange and a reduction beside its sweep.
    return {depth_, 2.0 * std::min(depth_, 8)};
  }

  void advance(Index sweeps, Schedule schedule) override {
    if (!is_exact(schedule) && !rig_->setting.needs_plain_sweeps()) return drift(sweeps, schedule);
    for (; sweeps > 0; sweeps -= depth_)
      exact_round(steps(std::min<Index>(sweeps, depth_), schedule));
  }

  void wait() override {
    attempt([&] { mover_.fence(); });
  }

  [[nodiscard]] Tally measure(Probe probe, double scale) override {
    if (probe == Probe::changes) {
      exact_round(steps_for(*rig_, 1, 0, true));
    } else {
      halos_.fill(current());
      attempt([&] { slab_.probe(probe, current(), part_->own, scale); });
    }
    wait();
    return rig_->launcher().take(probe);
  }

  void save() override { rotation_.save(); }

  void restore() override {
    rotation_.restore();
    halos_.send(current());
  }

  [[nodiscard]] StridedArray framed() override {
    halos_.fill(current());
    const StridedArray array = current()[field_.span()].array;
    Domain domain = local_domain(field_);
    Axis& axis = domain[part_->cut()];
    if (part_->has(low)) axis.low = Border::fixed;
    if (part_->has(high)) axis.high = Border::fixed;
    const Values values = part_->values_of(array);
    attempt([&] {
      if (!domain.is_fixed()) rig_->chores->frame(domain, values, values);
    });
    return array;
  }

  void close() override {
    std::ignore = framed();
    wait();
    rig_->team.meet();
    rig_->team.together([&] {
      copy_field(field_, current()[field_.span()]);
      mover_.fence();
      arrays_.finish();
    });
  }

 private:
  void attempt(const std::function<void()>& work) { rig_->team.attempt(work); }
  [[nodiscard]] const Layers& current() const { return buffers_[rotation_.current()]; }
  [[nodiscard]] const Layers& spare() const { return buffers_[rotation_.spare()]; }

  Layers reserve(const StridedArray& model, IntInterval span) {
    const Layers layers = layers_of(*part_, model);
    return layers.packed(span, rig_->buffer(reserved_++, span.size() * layers.layer_bytes()));
  }

  [[nodiscard]] Domain local_domain(const Layers& layers) const {
    Domain domain = part_->grid;
    domain[part_->cut()].extent = layers.span().size();
    return domain;
  }

  /// With all threads of the space.
  void copy_field(const Layers& to, const Layers& from) const {
    rig_->chores->copy(local_domain(to), part_->values_of(from.array), part_->values_of(to.array));
  }

  [[nodiscard]] std::vector<Step> steps(Index sweeps, Schedule schedule) const {
    return steps_for(*rig_, is_tiled(schedule) ? levels_ : 1, sweeps, false);
  }

  /// An exchange of the current values is under way before it, and after it.
  void exact_round(const std::vector<Step>& steps) {
    round(steps, true);
    halos_.send(current());
  }

  void fill_halo(const Layers& buffer, bool exact) {
    exact ? halos_.fill(buffer) : halos_.fill_with_latest(buffer);
  }

  void round(const std::vector<Step>& steps, bool exact) {
    if (rig_->setting.in_order) return round_in_order(steps.front(), exact);
    std::vector<const Layers*> buffers{&current()};
    for (const Step& step : steps) {
      const Layers& in = current();
      rotation_.turn();
      buffers.push_back(&current());
      attempt([&] { slab_.take(step, in, current(), part_->widened(-step.lag)); });
      halos_.poll();
    }
    fill_halo(*buffers.front(), exact);
    attempt([&] {
      for (std::size_t s = 0; s < steps.size(); ++s) {
        const IntInterval all = part_->widened(steps[s].to_come);
        IntInterval done = part_->widened(-steps[s].lag);
        if (done.empty()) done = {all.end, all.end};
        slab_.take(steps[s], *buffers[s], *buffers[s + 1], {all.begin, done.begin});
        slab_.take(steps[s], *buffers[s], *buffers[s + 1], {done.end, all.end});
      }
    });
  }

  void round_in_order(const Step& step, bool exact) {
    if (rotation_.is_saved()) {
      attempt([&] { copy_field(spare(), current()); });
      rotation_.turn();
    }
    // An exact sweep needs the new values of the ranks before this one.
    for (const Side side : both_sides) {
      const bool is_before = part_->has(side) && part_->neighbour[side] < rig_->team.ranks().rank();
      if (exact && is_before) halos_.await(side, 1);
    }
    fill_halo(current(), exact);
    attempt([&] { slab_.take(step, current(), current(), part_->own); });
  }

  /// No rank waits for another. One that has taken its sweeps goes on until all have.
  void drift(Index sweeps, Schedule schedule) {
    halos_.fill(current());
    Vote unused;
    Pending all_done;
    while (!all_done || !all_done->is_done()) {
      const Index now = sweeps > 0 ? std::min<Index>(sweeps, depth_) : depth_;
      round(steps(now, schedule), false);
      halos_.offer(current());
      sweeps -= now;
      if (sweeps <= 0 && !all_done) all_done = rig_->team.ranks().peers()->reduce(unused);
    }
    halos_.settle();
    halos_.send(current());
  }

  Rig* rig_;
  const Part* part_;
  int depth_;
  int levels_;
  std::size_t reserved_ = 0;
  std::shared_ptr<Device> device_;
  Mover mover_;
  /// The field, and then the windows.
  Residents arrays_;
  Layers field_;
  std::vector<Layers> buffers_;
  Rotation rotation_;
  /// The windows that follow the field, with their halos.
  std::deque<Layers> widened_;
  Slab slab_;
  std::deque<Halos> window_halos_;
  Halos halos_;
};

}  // namespace

std::unique_ptr<Sweeper> part_sweeper(Rig& rig, const Needs& needs, int depth) {
  return std::make_unique<PartSweeper>(rig, needs, depth);
}

Index part_bytes(Rig& rig, const Needs& needs, int depth) {
  const Part& part = rig.part;
  const bool is_direct = Halos::way_in_space(rig) == Halos::Way::device;
  const auto bytes_of = [&](const Storage& array, const Halos::Shape& shape, int copies, int more) {
    const Index layer = layers_of(part, array.array).layer_bytes();
    return (((Index{copies} * shape.all().size()) + more) * layer) +
           (is_direct ? shape.bytes(layer) : 0);
  };
  const int halo = rig.halo_for(depth);
  Index bytes = bytes_of(rig.field, Halos::Shape::of_field(part, halo), needs.buffers(rig.setting),
                         scratch_layers(part, pass_levels(rig, depth)));
  const Windows& windows = rig.windows();
  for (std::size_t w = 0; w < windows.size(); ++w) {
    if (windows.follows(w))
      bytes += bytes_of(windows.storage(w), Halos::Shape::of_window(part, halo), 1, 0);
  }
  return bytes;
}

}  // namespace millrace::detail::grid

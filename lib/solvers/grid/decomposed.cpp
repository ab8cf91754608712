// Sweeps over one MPI rank's subdomain, which stays in the execution space's memory.
//
// The buffers have a halo that is several sweeps deep. A round runs that many sweeps: first on the
// layers that need no halo, while the messages are in flight, and then on the edges.
#include <algorithm>
#include <deque>

#include "core/arithmetic.hpp"
#include "solvers/grid/halos.hpp"
#include "solvers/grid/slab.hpp"
#include "solvers/grid/sweeper.hpp"

namespace millrace::detail::grid {
namespace {

/// An upper bound on the cells of one row that a GPU's tile loads.
constexpr int widest_block = 1024;

class DistributedSweeps final : public Sweeper {
 public:
  DistributedSweeps(Rig& state, const Needs& needs, int depth)
      : state_(&state),
        subdomain_(&state.part),
        depth_(depth),
        substeps_(pass_levels(state, depth)),
        device_(state.device()),
        copier_(state.context.instance, *device_),
        arrays_(state.context),
        slab_(state, copier_,
              allocate_slab(state.field.array, {0, scratch_layers(state.part, substeps_)})),
        halos_(state, copier_, Halos::way_in_space(state), layers_of(state.part, state.field.array),
               Halos::Shape::of_field(state.part, state.halo_for(depth))) {
    field_ = state.settle(arrays_);
    state.refuse_held_field("the field is shared among ranks", &arrays_.declaration(0)->storage);
    const int halo = state.halo_for(depth);
    for (int b = 0; b < needs.buffers(state.setting); ++b)
      buffers_.push_back(allocate_slab(field_.array, subdomain_->held(halo)));
    copy_field(buffers_[0][field_.span()], field_);

    Windows& windows = state.windows();
    const auto shape = Halos::Shape::of_window(*subdomain_, halo);
    for (std::size_t w = 0; w < windows.size(); ++w) {
      if (!windows.follows(w)) continue;
      const StridedArray& array = arrays_.array(w + 1);
      const Layers& widened = widened_.emplace_back(allocate_slab(array, shape.all()));
      copier_.copy(widened, layers_of(*subdomain_, array), shape.own);
      window_halos_.emplace_back(state, copier_, Halos::way_in_space(state), widened, shape);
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
    // The other buffers need the borders. They also need values from the field near their ends,
    // which tiles pass to the update although they discard the results.
    const IntInterval all = buffers_[0].span();
    const int near = (3 * state_->halo_for(depth_)) + (subdomain_->rank == 1 ? widest_block : 2);
    const IntInterval middle = all.grown(-near).within(all);
    run_deferring([&] {
      for (const Layers& buffer : std::span(buffers_).subspan(1)) {
        copier_.copy(buffer, buffers_[0], all.within({all.begin, middle.begin}));
        copier_.copy(buffer, buffers_[0], all.within({middle.end, all.end}));
        slab_.copy_borders(buffers_[0], buffer, middle);
      }
    });
  }

  [[nodiscard]] Pace pace(Schedule /*schedule*/) const override {
    // A convergence check costs an exchange and a reduction as well as its sweep.
    return {depth_, 2.0 * std::min(depth_, 8)};
  }

  void advance(Index sweeps, Schedule schedule) override {
    if (!is_exact(schedule) && !state_->setting.needs_plain_sweeps())
      return advance_async(sweeps, schedule);
    for (; sweeps > 0; sweeps -= depth_)
      exact_round(passes(std::min<Index>(sweeps, depth_), schedule));
  }

  void wait() override {
    run_deferring([&] { copier_.fence(); });
  }

  [[nodiscard]] Tally measure(Probe diagnostic, double scale) override {
    if (diagnostic == Probe::changes) {
      exact_round(steps_for(*state_, 1, 0, true));
    } else {
      halos_.fill(current());
      run_deferring([&] { slab_.probe(diagnostic, current(), subdomain_->own, scale); });
    }
    wait();
    return state_->launcher().take(diagnostic);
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
    Axis& axis = domain[subdomain_->cut()];
    if (subdomain_->has(low)) axis.low = Border::fixed;
    if (subdomain_->has(high)) axis.high = Border::fixed;
    const Values values = subdomain_->values_of(array);
    run_deferring([&] {
      if (!domain.is_fixed()) state_->chores->frame(domain, values, values);
    });
    return array;
  }

  void close() override {
    std::ignore = framed();
    wait();
    state_->team.meet();
    state_->team.together([&] {
      copy_field(field_, current()[field_.span()]);
      copier_.fence();
      arrays_.finish();
    });
  }

 private:
  void run_deferring(const std::function<void()>& work) { state_->team.attempt(work); }
  [[nodiscard]] const Layers& current() const { return buffers_[rotation_.current()]; }
  [[nodiscard]] const Layers& spare() const { return buffers_[rotation_.spare()]; }

  Layers allocate_slab(const StridedArray& model, IntInterval span) {
    const Layers layers = layers_of(*subdomain_, model);
    return layers.packed(span, state_->buffer(next_buffer_++, span.size() * layers.layer_bytes()));
  }

  [[nodiscard]] Domain local_domain(const Layers& layers) const {
    Domain domain = subdomain_->grid;
    domain[subdomain_->cut()].extent = layers.span().size();
    return domain;
  }

  /// Copies with a kernel, so that a host space uses all its threads.
  void copy_field(const Layers& to, const Layers& from) const {
    state_->chores->copy(local_domain(to), subdomain_->values_of(from.array),
                         subdomain_->values_of(to.array));
  }

  [[nodiscard]] std::vector<Step> passes(Index sweeps, Schedule schedule) const {
    return steps_for(*state_, is_tiled(schedule) ? substeps_ : 1, sweeps, false);
  }

  /// An exchange of the current values has been started before this call, and again after it.
  void exact_round(const std::vector<Step>& passes) {
    round(passes, true);
    halos_.send(current());
  }

  void fill_halo(const Layers& buffer, bool exact) {
    exact ? halos_.fill(buffer) : halos_.fill_with_latest(buffer);
  }

  void round(const std::vector<Step>& passes, bool exact) {
    if (state_->setting.in_order) return lexicographic_round(passes.front(), exact);
    std::vector<const Layers*> buffers{&current()};
    for (const Step& pass : passes) {
      const Layers& in = current();
      rotation_.turn();
      buffers.push_back(&current());
      run_deferring([&] { slab_.take(pass, in, current(), subdomain_->widened(-pass.lag)); });
      halos_.poll();
    }
    fill_halo(*buffers.front(), exact);
    run_deferring([&] {
      for (std::size_t s = 0; s < passes.size(); ++s) {
        const IntInterval all = subdomain_->widened(passes[s].to_come);
        IntInterval done = subdomain_->widened(-passes[s].lag);
        if (done.empty()) done = {all.end, all.end};
        slab_.take(passes[s], *buffers[s], *buffers[s + 1], {all.begin, done.begin});
        slab_.take(passes[s], *buffers[s], *buffers[s + 1], {done.end, all.end});
      }
    });
  }

  void lexicographic_round(const Step& pass, bool exact) {
    if (rotation_.is_saved()) {
      run_deferring([&] { copy_field(spare(), current()); });
      rotation_.turn();
    }
    // An exact sweep needs the new values of the lower ranks.
    for (const Side side : both_sides) {
      const bool is_before =
          subdomain_->has(side) && subdomain_->neighbour[side] < state_->team.ranks().rank();
      if (exact && is_before) halos_.await(side, 1);
    }
    fill_halo(current(), exact);
    run_deferring([&] { slab_.take(pass, current(), current(), subdomain_->own); });
  }

  /// No rank waits for another. A rank that has done its sweeps keeps sweeping until all have.
  void advance_async(Index sweeps, Schedule schedule) {
    halos_.fill(current());
    Vote unused;
    Pending all_done;
    while (!all_done || !all_done->is_done()) {
      const Index now = sweeps > 0 ? std::min<Index>(sweeps, depth_) : depth_;
      round(passes(now, schedule), false);
      halos_.offer(current());
      sweeps -= now;
      if (sweeps <= 0 && !all_done) all_done = state_->team.ranks().peers()->reduce(unused);
    }
    halos_.settle();
    halos_.send(current());
  }

  Rig* state_;
  const Part* subdomain_;
  int depth_;
  int substeps_;
  std::size_t next_buffer_ = 0;
  std::shared_ptr<Device> device_;
  Mover copier_;
  /// The field, and then the windows.
  Residents arrays_;
  Layers field_;
  std::vector<Layers> buffers_;
  Rotation rotation_;
  /// Copies of the windows that are split with the field, with room for their halos.
  std::deque<Layers> widened_;
  Slab slab_;
  std::deque<Halos> window_halos_;
  Halos halos_;
};

}  // namespace

std::unique_ptr<Sweeper> part_sweeper(Rig& state, const Needs& needs, int depth) {
  return std::make_unique<DistributedSweeps>(state, needs, depth);
}

Index part_bytes(Rig& state, const Needs& needs, int depth) {
  const Part& subdomain = state.part;
  const bool is_direct = Halos::way_in_space(state) == Halos::Way::device;
  const auto bytes_of = [&](const Storage& array, const Halos::Shape& shape, int copies, int more) {
    const Index layer = layers_of(subdomain, array.array).layer_bytes();
    return (((Index{copies} * shape.all().size()) + more) * layer) +
           (is_direct ? shape.bytes(layer) : 0);
  };
  const int halo = state.halo_for(depth);
  Index bytes =
      bytes_of(state.field, Halos::Shape::of_field(subdomain, halo), needs.buffers(state.setting),
               scratch_layers(subdomain, pass_levels(state, depth)));
  const Windows& windows = state.windows();
  for (std::size_t w = 0; w < windows.size(); ++w) {
    if (windows.follows(w))
      bytes += bytes_of(windows.storage(w), Halos::Shape::of_window(subdomain, halo), 1, 0);
  }
  return bytes;
}

}  // namespace millrace::detail::grid

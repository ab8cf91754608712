// Sweeps over one MPI rank's subdomain, which stays in the execution space's memory.
//
// The buffers have a halo that is several sweeps deep. A round runs that many sweeps: first on the
// layers that need no halo, while the messages are in flight, and then on the edges.
#include <algorithm>
#include <deque>

#include "solvers/grid/distributed/halo_exchange.hpp"
#include "solvers/grid/slab_kernels.hpp"
#include "solvers/grid/sweep_strategy.hpp"

namespace millrace::detail::grid {
namespace {

/// An upper bound on the cells of one row that a GPU's tile loads.
constexpr int widest_block = 1024;

class DistributedSweeps final : public SweepStrategy {
 public:
  DistributedSweeps(GridSolverState& state, const SolveRequirements& needs, int depth)
      : state_(&state),
        subdomain_(&state.subdomain),
        depth_(depth),
        substeps_(substeps_per_pass(state, depth)),
        device_(state.device()),
        copier_(state.context.instance, *device_),
        arrays_(state.context),
        slab_(state, copier_,
              allocate_slab(state.field.array, {0, scratch_layers(state.subdomain, substeps_)})),
        halos_(state, copier_, HaloExchange::transport_for(state),
               slab_of(state.subdomain, state.field.array),
               HaloExchange::Shape::of_field(state.subdomain, state.halo_for(depth))) {
    field_ = state.map_arrays(arrays_);
    state.check_no_alias("the field is shared among ranks", &arrays_.spec(0)->storage);
    const int halo = state.halo_for(depth);
    for (int b = 0; b < needs.buffers(state.config); ++b)
      buffers_.push_back(allocate_slab(field_.array, subdomain_->stored(halo)));
    copy_field(buffers_[0][field_.range()], field_);

    StencilWindows& windows = state.windows();
    const auto shape = HaloExchange::Shape::of_window(*subdomain_, halo);
    for (std::size_t w = 0; w < windows.size(); ++w) {
      if (!windows.is_local(w)) continue;
      const StridedArray& array = arrays_.array(w + 1);
      const SlabView& widened = widened_.emplace_back(allocate_slab(array, shape.all()));
      copier_.copy(widened, slab_of(*subdomain_, array), shape.own);
      window_halos_.emplace_back(state, copier_, HaloExchange::transport_for(state), widened,
                                 shape);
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
    const IntInterval all = buffers_[0].range();
    const int near = (3 * state_->halo_for(depth_)) + (subdomain_->rank == 1 ? widest_block : 2);
    const IntInterval middle = all.grown(-near).within(all);
    run_deferring([&] {
      for (const SlabView& buffer : std::span(buffers_).subspan(1)) {
        copier_.copy(buffer, buffers_[0], all.within({all.begin, middle.begin}));
        copier_.copy(buffer, buffers_[0], all.within({middle.end, all.end}));
        slab_.copy_borders(buffers_[0], buffer, middle);
      }
    });
  }

  [[nodiscard]] CostHints cost_hints(Schedule /*schedule*/) const override {
    // A convergence check costs an exchange and a reduction as well as its sweep.
    return {depth_, 2.0 * std::min(depth_, 8)};
  }

  void advance(Index sweeps, Schedule schedule) override {
    if (!is_exact(schedule) && !state_->config.needs_plain_sweeps())
      return advance_async(sweeps, schedule);
    for (; sweeps > 0; sweeps -= depth_)
      exact_round(passes(std::min<Index>(sweeps, depth_), schedule));
  }

  void wait() override {
    run_deferring([&] { copier_.fence(); });
  }

  [[nodiscard]] CellStats measure(Diagnostic diagnostic, double scale) override {
    if (diagnostic == Diagnostic::changes) {
      exact_round(passes_for(*state_, 1, 0, true));
    } else {
      halos_.fill(current());
      run_deferring([&] { slab_.evaluate(diagnostic, current(), subdomain_->own, scale); });
    }
    wait();
    return state_->launcher().take_stats(diagnostic);
  }

  void save() override { rotation_.save(); }

  void restore() override {
    rotation_.restore();
    halos_.send(current());
  }

  [[nodiscard]] StridedArray with_ghosts() override {
    halos_.fill(current());
    const StridedArray array = current()[field_.range()].array;
    Domain domain = local_domain(field_);
    Axis& axis = domain[subdomain_->split_axis()];
    if (subdomain_->has_neighbour(low)) axis.low = Border::fixed;
    if (subdomain_->has_neighbour(high)) axis.high = Border::fixed;
    const FieldRef values = subdomain_->values_of(array);
    run_deferring([&] {
      if (!domain.is_fixed()) state_->field_ops->fill_ghosts(domain, values, values);
    });
    return array;
  }

  void close() override {
    std::ignore = with_ghosts();
    wait();
    state_->group.check_errors();
    state_->group.run_collective([&] {
      state_->purity().before_write(current(), subdomain_->widened(-subdomain_->radius()), true);
      copy_field(field_, current()[field_.range()]);
      copier_.fence();
      state_->purity().finish(arrays_);
    });
  }

 private:
  void run_deferring(const std::function<void()>& work) {
    state_->group.run_deferring_errors(work);
  }
  [[nodiscard]] const SlabView& current() const { return buffers_[rotation_.current()]; }
  [[nodiscard]] const SlabView& spare() const { return buffers_[rotation_.spare()]; }

  SlabView allocate_slab(const StridedArray& model, IntInterval span) {
    const SlabView layers = slab_of(*subdomain_, model);
    return layers.packed(span, state_->buffer(next_buffer_++, span.size() * layers.layer_bytes()));
  }

  [[nodiscard]] Domain local_domain(const SlabView& layers) const {
    Domain domain = subdomain_->grid;
    domain[subdomain_->split_axis()].extent = layers.range().size();
    return domain;
  }

  /// Copies with a kernel, so that a host space uses all its threads.
  void copy_field(const SlabView& to, const SlabView& from) const {
    state_->field_ops->copy(local_domain(to), subdomain_->values_of(from.array),
                            subdomain_->values_of(to.array));
  }

  [[nodiscard]] std::vector<FusedSweeps> passes(Index sweeps, Schedule schedule) const {
    return passes_for(*state_, is_tiled(schedule) ? substeps_ : 1, sweeps, false);
  }

  /// An exchange of the current values has been started before this call, and again after it.
  void exact_round(const std::vector<FusedSweeps>& passes) {
    round(passes, true);
    halos_.send(current());
  }

  void fill_halo(const SlabView& buffer, bool exact) {
    exact ? halos_.fill(buffer) : halos_.fill_with_latest(buffer);
  }

  void round(const std::vector<FusedSweeps>& passes, bool exact) {
    if (state_->config.lexicographic) return lexicographic_round(passes.front(), exact);
    std::vector<const SlabView*> buffers{&current()};
    for (const FusedSweeps& pass : passes) {
      const SlabView& in = current();
      rotation_.rotate();
      buffers.push_back(&current());
      run_deferring([&] { slab_.run(pass, in, current(), subdomain_->widened(-pass.lag)); });
      halos_.poll();
    }
    fill_halo(*buffers.front(), exact);
    run_deferring([&] {
      for (std::size_t s = 0; s < passes.size(); ++s) {
        const IntInterval all = subdomain_->widened(passes[s].extra_layers);
        IntInterval done = subdomain_->widened(-passes[s].lag);
        if (done.empty()) done = {all.end, all.end};
        slab_.run(passes[s], *buffers[s], *buffers[s + 1], {all.begin, done.begin});
        slab_.run(passes[s], *buffers[s], *buffers[s + 1], {done.end, all.end});
      }
    });
  }

  void lexicographic_round(const FusedSweeps& pass, bool exact) {
    if (rotation_.is_saved()) {
      run_deferring([&] { copy_field(spare(), current()); });
      rotation_.rotate();
    }
    // An exact sweep needs the new values of the lower ranks.
    for (const Side side : both_sides) {
      const bool is_before = subdomain_->has_neighbour(side) &&
                             subdomain_->neighbour[side] < state_->group.ranks().rank();
      if (exact && is_before) halos_.await(side, 1);
    }
    fill_halo(current(), exact);
    run_deferring([&] { slab_.run(pass, current(), current(), subdomain_->own); });
  }

  /// No rank waits for another. A rank that has done its sweeps keeps sweeping until all have.
  void advance_async(Index sweeps, Schedule schedule) {
    halos_.fill(current());
    AllreduceValue unused;
    RequestHandle all_done;
    while (!all_done || !all_done->is_done()) {
      const Index now = sweeps > 0 ? std::min<Index>(sweeps, depth_) : depth_;
      round(passes(now, schedule), false);
      halos_.try_send(current());
      sweeps -= now;
      if (sweeps <= 0 && !all_done)
        all_done = state_->group.ranks().communicator()->start_allreduce(unused);
    }
    halos_.drain();
    halos_.send(current());
  }

  GridSolverState* state_;
  const Subdomain* subdomain_;
  int depth_;
  int substeps_;
  std::size_t next_buffer_ = 0;
  std::shared_ptr<Device> device_;
  SlabCopier copier_;
  /// The field, and then the windows.
  DeviceCopies arrays_;
  SlabView field_;
  std::vector<SlabView> buffers_;
  BufferRotation rotation_;
  /// Copies of the windows that are split with the field, with room for their halos.
  std::deque<SlabView> widened_;
  SlabKernels slab_;
  std::deque<HaloExchange> window_halos_;
  HaloExchange halos_;
};

}  // namespace

std::unique_ptr<SweepStrategy> make_distributed_sweeps(GridSolverState& state,
                                                       const SolveRequirements& needs, int depth) {
  return std::make_unique<DistributedSweeps>(state, needs, depth);
}

Index distributed_bytes(GridSolverState& state, const SolveRequirements& needs, int depth) {
  const Subdomain& subdomain = state.subdomain;
  const bool is_direct = HaloExchange::transport_for(state) == HaloExchange::Transport::device;
  const auto bytes_of = [&](const Storage& array, const HaloExchange::Shape& shape, int copies,
                            int more) {
    const Index layer = slab_of(subdomain, array.array).layer_bytes();
    return (((Index{copies} * shape.all().size()) + more) * layer) +
           (is_direct ? shape.bytes(layer) : 0);
  };
  const int halo = state.halo_for(depth);
  Index bytes = bytes_of(state.field, HaloExchange::Shape::of_field(subdomain, halo),
                         needs.buffers(state.config),
                         scratch_layers(subdomain, substeps_per_pass(state, depth)));
  const StencilWindows& windows = state.windows();
  for (std::size_t w = 0; w < windows.size(); ++w) {
    if (windows.is_local(w))
      bytes += bytes_of(windows.storage(w), HaloExchange::Shape::of_window(subdomain, halo), 1, 0);
  }
  return bytes;
}

}  // namespace millrace::detail::grid

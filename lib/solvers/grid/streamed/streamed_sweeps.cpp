// Sweeps over a field that stays on the host, and goes through the device in trips.
//
// Sweeps are deferred until their result is needed. Trips are then as deep as possible, and the
// last one can include the convergence check.
#include <algorithm>
#include <map>
#include <millrace/core/detail/text.hpp>
#include <utility>

#include "core/arithmetic.hpp"
#include "engine/run/job.hpp"
#include "memory/huge_pages.hpp"
#include "solvers/grid/distributed/halo_exchange.hpp"
#include "solvers/grid/streamed/trip.hpp"
#include "solvers/grid/sweep_strategy.hpp"

namespace millrace::detail::grid {
namespace {

class StreamedSweeps final : public SweepStrategy {
 public:
  StreamedSweeps(GridSolverState& state, const SolveRequirements& needs, const StreamingPlan& plan)
      : state_(&state),
        subdomain_(&state.subdomain),
        needs_(needs),
        plan_(plan),
        lock_(lock_executor(state.context)),
        device_(state.device()),
        copier_(state.context.instance, *device_),
        whole_windows_(state.context),
        copies_{slab_of(state.subdomain, state.field.array)},
        halos_(state, on_host_, HaloExchange::Transport::host, copies_[0],
               HaloExchange::Shape::of_field(state.subdomain, plan.halo)) {
    state.check_no_alias("the field streams");
    StencilWindows& windows = state.windows();
    std::vector<std::size_t> whole;
    for (std::size_t w = 0; w < windows.size(); ++w)
      (is_streamed(state, w) ? streamed_ : whole).push_back(w);
    for (const std::size_t w : whole) whole_windows_.add(windows.storage(w), Direction::to);
    whole_windows_.upload();
    for (std::size_t n = 0; n < whole.size(); ++n) windows.place(whole[n], whole_windows_.array(n));
    for (const std::size_t w : streamed_) {
      host_windows_.push_back(window(w));
      window_halos_.emplace_back(state, on_host_, HaloExchange::Transport::host, window(w),
                                 window_shape());
    }
    memory_ = device_->allocate_buffers(plan.work_bytes);
    // Allocating these now leaves them in the pools, so the pipeline cannot run out of memory when
    // the field is half updated.
    const std::tuple for_trips{device_->allocate_buffers(plan.slot_bytes),
                               device_->staging().allocate_ring(),
                               device_->staging().allocate_ring()};
    if (needs.saves) copies_[1] = copies_[0].packed(copies_[0].range(), host_copy());
    // The host reads the arrays, so it must wait for earlier work.
    copier_.fence();
  }

  void open() override {
    for (std::size_t n = 0; n < streamed_.size(); ++n) {
      window_halos_[n].send(window(streamed_[n]));
      window_halos_[n].await_both();
    }
  }

  [[nodiscard]] CostHints cost_hints(Schedule /*schedule*/) const override {
    return {plan_.depth, plan_.check_cost};
  }

  void advance(Index sweeps, Schedule /*schedule*/) override {
    pending_ += sweeps;
    stats_.clear();
  }

  void wait() override { flush_sweeps(false, {}, 1); }

  [[nodiscard]] CellStats measure(Diagnostic diagnostic, double scale) override {
    Launcher& launcher = state_->launcher();
    if (diagnostic == Diagnostic::changes) {
      stats_.clear();
      flush_sweeps(true, {}, 1);
      return launcher.take_stats(diagnostic);
    }
    if (scale != 1 || (diagnostic == Diagnostic::input_errors && !is_trusted())) {
      flush_sweeps(false, {diagnostic}, scale);
      return launcher.take_stats(diagnostic);
    }
    if (!stats_.contains(diagnostic)) {
      std::vector<Diagnostic> diagnostics = std::exchange(needs_.first_check, {});
      diagnostics.insert(diagnostics.end(), needs_.each_check.begin(), needs_.each_check.end());
      if (std::ranges::count(diagnostics, diagnostic) == 0)
        diagnostics.insert(diagnostics.begin(), diagnostic);
      flush_sweeps(false, diagnostics, 1);
      for (const Diagnostic taken : diagnostics) stats_[taken] = launcher.take_stats(taken);
    }
    return stats_.at(diagnostic);
  }

  void save() override {
    wait();
    rotation_.save();
  }

  void restore() override {
    pending_ = 0;
    stats_.clear();
    rotation_.restore();
  }

  [[nodiscard]] StridedArray with_ghosts() override {
    throw Error("internal error: a streamed field is never whole; please report this");
  }

  void close() override {
    wait();
    const SlabView& field = copies_[0];
    if (rotation_.current() != 0) {
      before_write(true);
      const IntInterval all = subdomain_->stored(0);
      CopyThreads& threads = device_->copy_threads();
      const Copy copy = Copy::between(field[all].array, copies_[1][all].array);
      threads.wait(*threads.submit(copy, nullptr, Stores::streaming));
    }
    fill_borders(field);
    state_->group.run_deferring_errors([&] { state_->purity().compare(); });
    whole_windows_.finish();
  }

 private:
  /// Whether the update may run before its indices into windows have been checked.
  [[nodiscard]] bool is_trusted() const {
    return state_->info.built_in || state_->windows().size() == 0 || state_->config.checks_windows;
  }

  [[nodiscard]] SlabView window(std::size_t w) const {
    return slab_of(*subdomain_, state_->windows().storage(w).array);
  }
  [[nodiscard]] HaloExchange::Shape window_shape() const {
    return HaloExchange::Shape::of_window(*subdomain_, plan_.halo);
  }

  void place_windows_on_host() {
    for (std::size_t n = 0; n < streamed_.size(); ++n)
      state_->windows().place(streamed_[n], host_windows_[n]);
  }

  /// Between trips, the check of the update has only the user's arrays.
  void before_write(bool is_last) {
    const auto can_read = [&](const SlabView& w) { return state_->kernels_can_read(w.array); };
    if (!std::ranges::all_of(host_windows_, can_read)) return;
    state_->group.run_deferring_errors([&] {
      place_windows_on_host();
      state_->purity().before_write(copies_[0], subdomain_->widened(-subdomain_->radius()),
                                    is_last);
      copier_.fence();
    });
  }

  std::byte* host_copy() {
    const Index bytes = state_->field.array.bytes();
    if (!state_->host_copy) {
      state_->host_copy.reset(new (std::nothrow) std::byte[bytes]);
      if (!state_->host_copy) {
        throw AllocationError("no room on the host for a copy of " +
                              named("field", state_->field.label) + " (" + format_bytes(bytes) +
                              "); the schedule tiled_norec needs none");
      }
      prefer_huge_pages(state_->host_copy.get(), bytes);
    }
    return state_->host_copy.get();
  }

  /// Runs the pending sweeps in trips of about equal depth. The last trip also runs a sweep that
  /// reduces its changes if `measured`, and evaluates `diagnostics`.
  void flush_sweeps(bool measured, const std::vector<Diagnostic>& diagnostics, double scale) {
    const bool measures = measured || !diagnostics.empty();
    Index left = std::exchange(pending_, 0);
    Index trips = ceil_div(left, plan_.depth);
    if (measures && (trips == 0 || !plan_.includes_check)) ++trips;
    const int pass = std::max(1, plan_.substeps / state_->config.substeps_per_sweep());
    for (; trips > 0; --trips) {
      const Index even = plan_.includes_check ? round_up(ceil_div(left, trips), pass) : left;
      const Index sweeps = std::min({even, left, Index{plan_.depth}});
      left -= sweeps;
      const bool is_last = trips == 1;
      if (sweeps == 0 && !(is_last && measures)) continue;
      run_trip({passes_for(*state_, plan_.substeps, sweeps, is_last && measured),
                is_last ? diagnostics : std::vector<Diagnostic>(), scale});
    }
  }

  void run_trip(Trip::Orders orders) {
    const SlabView& source = copies_[rotation_.current()];
    // A trip that starts from the saved values must keep them. Other trips work in place.
    const bool rotates = !orders.steps.empty() && rotation_.is_saved();
    if (!orders.steps.empty() && (rotates ? rotation_.spare() : rotation_.current()) == 0)
      before_write(false);

    halos_.send(source);
    std::vector<Trip::Stretch> stretches;
    const auto add_halo = [&](Side side) {
      if (!subdomain_->has_neighbour(side)) return;
      stretches.push_back({halos_.await(side), {}});
      for (HaloExchange& halos : window_halos_)
        stretches.back().windows.push_back(halos.await(side));
    };
    add_halo(low);
    stretches.push_back({source[subdomain_->stored(0)], {}});
    for (const std::size_t w : streamed_)
      stretches.back().windows.push_back(window(w)[window_shape().own]);
    add_halo(high);

    state_->group.run_deferring_errors([&] {
      Trip(*state_, plan_, copier_, memory_.get(), streamed_, std::move(orders))
          .run(stretches, rotates ? copies_[rotation_.spare()] : source);
    });
    place_windows_on_host();
    state_->group.check_errors();
    if (rotates) rotation_.rotate();
  }

  /// Fills one dimension after another, which gets the corners right. The split dimension is last.
  void fill_borders(const SlabView& field) {
    const int radius = subdomain_->radius();
    const auto mirror = [&](const SlabView& layers, const Axis& axis, Side side) {
      for (int n = 0; n < radius; ++n) {
        const int i = side == low ? n : axis.extent - 1 - n;
        const int source = axis.source(i);
        if (source != i)
          on_host_.copy(layers[{i, i + 1}].array, layers[{source, source + 1}].array);
      }
    };
    for (int d = 0; d < subdomain_->rank; ++d) {
      if (d == field.dimension) continue;
      const SlabView across{field[subdomain_->stored(0)].array, d};
      for (const Side side : both_sides)
        mirror(across, subdomain_->grid[axis_of(d, subdomain_->rank, subdomain_->left)], side);
    }
    halos_.send(field);
    for (const Side side : both_sides) {
      if (!subdomain_->has_neighbour(side)) {
        mirror(field, subdomain_->axis(), side);
        continue;
      }
      const SlabView& halo = halos_.await(side);
      on_host_.copy(field, halo, halo.range().within(field.range()));
    }
  }

  GridSolverState* state_;
  const Subdomain* subdomain_;
  SolveRequirements needs_;
  StreamingPlan plan_;
  /// The executor's lock, so that its copies together keep to its memory limit.
  std::unique_lock<std::recursive_mutex> lock_;
  std::shared_ptr<Device> device_;
  DeviceMemory::Block memory_;
  SlabCopier copier_;
  SlabCopier on_host_;
  DeviceCopies whole_windows_;
  std::vector<std::size_t> streamed_;
  std::vector<SlabView> host_windows_;
  /// The field, and the second copy on the host that rolling back needs.
  std::array<SlabView, 2> copies_;
  BufferRotation rotation_;
  HaloExchange halos_;
  std::deque<HaloExchange> window_halos_;
  Index pending_ = 0;
  /// The diagnostics that have been computed for the current values.
  std::map<Diagnostic, CellStats> stats_;
};

}  // namespace

std::unique_ptr<SweepStrategy> make_streamed_sweeps(GridSolverState& state,
                                                    const SolveRequirements& needs,
                                                    const StreamingPlan& plan) {
  return std::make_unique<StreamedSweeps>(state, needs, plan);
}

}  // namespace millrace::detail::grid

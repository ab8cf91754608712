// Decides whether a call keeps its field in the execution space's memory, or streams it.
#include <algorithm>
#include <millrace/core/detail/text.hpp>

#include "engine/plan/planner.hpp"
#include "runtime/executor_state.hpp"
#include "solvers/grid/slab_kernels.hpp"
#include "solvers/grid/streamed/streaming_plan.hpp"
#include "solvers/grid/sweep_strategy.hpp"

namespace millrace::detail::grid {
namespace {

int least_of(RankGroup& group, int number) { return -static_cast<int>(group.largest(-number)); }

/// The number of sweeps between two exchanges of halos.
int exchange_depth(GridSolverState& state, const SolveRequirements& needs) {
  if (state.group.is_single_rank()) return 0;
  if (state.config.lexicographic || needs.schedule == Schedule::plain) return 1;
  const int room = state.max_depth();
  if (state.depth > 0) return std::min(state.depth, room);
  // On a CPU one tiled pass outweighs an exchange. A GPU needs several, as each exchange makes it
  // wait for the host. But both ranks compute a halo, so it must stay a small share of a subdomain.
  const int pass = std::max(1, substeps_per_pass(state, 256) / state.config.substeps_per_sweep());
  const int passes = state.config.on_host ? 1 : 5 - state.subdomain.rank;
  return least_of(state.group, std::max(1, std::min(std::max(pass * passes, 4), room / 8)));
}

class StrategySelector {
 public:
  StrategySelector(GridSolverState& state, const SolveRequirements& needs)
      : state_(&state), needs_(needs), depth_(exchange_depth(state, needs)) {
    state.choose_checks(false);
    bool may_need_stream = false;
    bool can_stream_here = false;
    state.group.run_collective([&] {
      state.find_aliases();
      bytes_ = state.group.is_single_rank() ? resident_bytes(state, needs)
                                            : distributed_bytes(state, needs, depth_);
      const auto moved = [&](const Storage& array) {
        return state.must_move(array) ? array.array.bytes() : 0;
      };
      bytes_ += moved(state.field);
      for (std::size_t w = 0; w < state.windows().size(); ++w)
        bytes_ += moved(state.windows().storage(w));
      may_need_stream = state.must_move(state.field) && !needs.whole_field &&
                        !state.config.lexicographic &&
                        state.context.instance.backend != BackendKind::none;
      if (may_need_stream) room_ = device_room(state.context);
      can_stream_here = may_need_stream && can_stream(state);
    });
    may_stream_ = !state.group.any(!can_stream_here);
    const bool is_too_large = may_need_stream && bytes_ > (has_limit() ? limit() : limit() / 8 * 7);
    if (!state.group.any(is_too_large)) return;
    if (may_stream_) {
      stream();
    } else {
      state.group.run_collective([&] {
        if (is_too_large && has_limit()) throw too_small(bytes_);
      });
    }
  }

  [[nodiscard]] GridPlan plan() const {
    GridPlan plan{.depth = depth_, .device_bytes = static_cast<std::size_t>(bytes_)};
    if (streaming_)
      plan = {true, streaming_->slab, streaming_->depth,
              static_cast<std::size_t>(streaming_->bytes())};
    plan.checks_windows = state_->config.checks_windows;
    plan.holds_field = state_->config.holds_field;
    return plan;
  }

  /// If an allocation fails, this falls back to streaming, and then, unless the user has set a
  /// memory limit, to ever smaller buffers.
  std::unique_ptr<SweepStrategy> make_strategy() {
    GridSolverState& state = *state_;
    for (;; stream()) {
      std::unique_ptr<SweepStrategy> strategy;
      state.group.run_collective([&] {
        try {
          auto made = make_as_planned();
          // The loans come last, so that those Views can spill to make room for the buffers.
          made->hold(begin_loans(state.windows().views()));
          strategy = std::move(made);
        } catch (const AllocationError&) {
          const bool can_shrink = streaming_ ? !has_limit() && shrinkage_ < 64 : may_stream_;
          if (!can_shrink) throw;
        }
      });
      if (!state.group.any(!strategy)) return strategy;
      strategy.reset();
      state.device()->trim();
      if (streaming_) shrinkage_ *= 2;
    }
  }

 private:
  [[nodiscard]] std::unique_ptr<SweepStrategy> make_as_planned() const {
    GridSolverState& state = *state_;
    if (streaming_) {
      state.release();
      return make_streamed_sweeps(state, needs_, *streaming_);
    }
    auto strategy = state.group.is_single_rank() ? make_resident_sweeps(state, needs_)
                                                 : make_distributed_sweeps(state, needs_, depth_);
    if (!shares_memory(state.context))
      state.context.state->record({.peak_bytes = plan().device_bytes});
    return strategy;
  }

  [[nodiscard]] bool has_limit() const { return state_->context.options.memory_limit != 0; }
  [[nodiscard]] Index limit() const { return room_.limit; }

  [[nodiscard]] MemoryLimitError too_small(Index minimum) const {
    // The minimum does not depend on the other options.
    return limit_error("a solver on " + named("field", state_->field.label), minimum, limit(),
                       {.memory_limit = state_->context.options.memory_limit});
  }

  void stream() {
    GridSolverState& state = *state_;
    state.choose_checks(true);
    Index room = 0;
    StreamingPlan streaming;
    state.group.run_collective([&] {
      const Index least = least_stream_bytes(state);
      // In a single process, a small field may need less memory whole than streamed.
      const bool may_be_whole = state.group.is_single_rank() && (!has_limit() || bytes_ > limit());
      if (least > limit()) throw too_small(may_be_whole ? std::min(least, bytes_) : least);
      const Index usual = limit() / (room_.is_budget ? 2 : 16);
      room = has_limit() ? limit() : std::max(least, usual / shrinkage_);
      streaming = plan_streaming(state, room);
    });
    const int depth = least_of(state.group, streaming.depth);
    if (depth < streaming.depth) streaming = plan_streaming(state, room, depth);
    // A trip consists of whole tiled passes, and all ranks must end their trips at the same sweeps.
    streaming.substeps = least_of(state.group, streaming.substeps);
    streaming.check_cost = state.group.largest(streaming.check_cost);
    streaming_ = streaming;
  }

  GridSolverState* state_;
  SolveRequirements needs_;
  /// The exchange depth and the device memory if the field is not streamed.
  int depth_;
  Index bytes_ = 0;
  bool may_stream_ = false;
  /// It is set only if the field may need to stream.
  DeviceRoom room_;
  /// Without a memory limit, streaming uses its usual memory divided by this number.
  Index shrinkage_ = 1;
  std::optional<StreamingPlan> streaming_;
};

}  // namespace

GridPlan plan_call(GridSolverState& state, const SolveRequirements& needs) {
  return StrategySelector(state, needs).plan();
}

std::unique_ptr<SweepStrategy> open_strategy(GridSolverState& state,
                                             const SolveRequirements& needs) {
  std::unique_ptr<SweepStrategy> strategy = StrategySelector(state, needs).make_strategy();
  strategy->open();
  return strategy;
}

}  // namespace millrace::detail::grid

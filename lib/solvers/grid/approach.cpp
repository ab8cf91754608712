// Decides whether a call keeps its field in the execution space's memory, or streams it.
#include <algorithm>
#include <millrace/core/detail/text.hpp>

#include "core/arithmetic.hpp"
#include "pipeline/planner.hpp"
#include "runtime/executor_state.hpp"
#include "solvers/grid/slab.hpp"
#include "solvers/grid/stream_shape.hpp"
#include "solvers/grid/sweeper.hpp"

namespace millrace::detail::grid {
namespace {

int least_of(Team& group, int number) { return -static_cast<int>(group.largest(-number)); }

/// The number of sweeps between two exchanges of halos.
int exchange_depth(Rig& state, const Needs& needs) {
  if (state.team.is_alone()) return 0;
  if (state.setting.in_order || needs.schedule == Schedule::plain) return 1;
  const int room = state.halo_room();
  if (state.depth > 0) return std::min(state.depth, room);
  // On a CPU one tiled pass outweighs an exchange. A GPU needs several, as each exchange makes it
  // wait for the host. But both ranks compute a halo, so it must stay a small share of a subdomain.
  const int pass = std::max(1, pass_levels(state, 256) / state.setting.levels_per_sweep());
  const int passes = state.setting.on_host ? 1 : 5 - state.part.rank;
  return least_of(state.team, std::max(1, std::min(std::max(pass * passes, 4), room / 8)));
}

class StrategySelector {
 public:
  StrategySelector(Rig& state, const Needs& needs)
      : state_(&state), needs_(needs), depth_(exchange_depth(state, needs)) {
    state.choose_checks(false);
    bool may_need_stream = false;
    bool can_stream_here = false;
    state.team.together([&] {
      bytes_ = state.team.is_alone() ? whole_bytes(state, needs) : part_bytes(state, needs, depth_);
      const auto moved = [&](const Storage& array) {
        return state.must_move(array) ? array.array.bytes() : 0;
      };
      bytes_ += moved(state.field);
      for (std::size_t w = 0; w < state.windows().size(); ++w)
        bytes_ += moved(state.windows().storage(w));
      may_need_stream = state.must_move(state.field) && !needs.framed && !state.setting.in_order &&
                        state.context.instance.backend != BackendKind::none;
      can_stream_here = may_need_stream && can_stream(state);
    });
    may_stream_ = !state.team.any(!can_stream_here);
    const bool is_too_large = may_need_stream && bytes_ > (has_limit() ? limit() : limit() / 8 * 7);
    if (!state.team.any(is_too_large)) return;
    if (may_stream_) {
      stream();
    } else {
      state.team.together([&] {
        if (is_too_large && has_limit()) throw too_small(bytes_);
      });
    }
  }

  [[nodiscard]] GridPlan plan() const {
    GridPlan plan{.depth = depth_, .device_bytes = static_cast<std::size_t>(bytes_)};
    if (streaming_)
      plan = {true, streaming_->slab, streaming_->depth,
              static_cast<std::size_t>(streaming_->bytes())};
    plan.checks_windows = state_->setting.checks_windows;
    plan.holds_field = state_->setting.holds_field;
    return plan;
  }

  /// If an allocation fails, this falls back to streaming, and then, unless the user has set a
  /// memory limit, to ever smaller buffers.
  std::unique_ptr<Sweeper> make_strategy() {
    Rig& state = *state_;
    for (;; stream()) {
      std::unique_ptr<Sweeper> strategy;
      state.team.together([&] {
        try {
          strategy = make_as_planned();
        } catch (const AllocationError&) {
          const bool can_shrink = streaming_ ? !has_limit() && share_ < 1024 : may_stream_;
          if (!can_shrink) throw;
        }
      });
      if (!state.team.any(!strategy)) return strategy;
      strategy.reset();
      state.device()->trim();
      if (streaming_) share_ *= 2;
    }
  }

 private:
  [[nodiscard]] std::unique_ptr<Sweeper> make_as_planned() const {
    Rig& state = *state_;
    if (streaming_) {
      state.release();
      return stream_sweeper(state, needs_, *streaming_);
    }
    auto strategy =
        state.team.is_alone() ? whole_sweeper(state, needs_) : part_sweeper(state, needs_, depth_);
    if (state.is_far()) state.context.state->record({.peak_bytes = plan().device_bytes});
    return strategy;
  }

  [[nodiscard]] bool has_limit() const { return state_->context.options.memory_limit != 0; }
  /// The user's memory limit, or else all of the device's memory.
  [[nodiscard]] Index limit() const {
    return as_index(has_limit() ? state_->context.options.memory_limit
                                : state_->device()->backend().memory_bytes());
  }

  [[nodiscard]] MemoryLimitError too_small(Index minimum) const {
    // The minimum does not depend on the other options.
    return limit_error("a solver on " + named("field", state_->field.label), minimum, limit(),
                       {.memory_limit = state_->context.options.memory_limit});
  }

  void stream() {
    Rig& state = *state_;
    state.choose_checks(true);
    Index room = 0;
    StreamShape streaming;
    state.team.together([&] {
      const Index least = least_stream_bytes(state);
      // In a single process, a small field may need less memory whole than streamed.
      const bool may_be_whole = state.team.is_alone() && (!has_limit() || bytes_ > limit());
      if (least > limit()) throw too_small(may_be_whole ? std::min(least, bytes_) : least);
      room = has_limit() ? limit() : std::max(least, limit() / share_);
      streaming = shape_stream(state, room);
    });
    const int depth = least_of(state.team, streaming.depth);
    if (depth < streaming.depth) streaming = shape_stream(state, room, depth);
    // A trip consists of whole tiled passes, and all ranks must end their trips at the same sweeps.
    streaming.levels = least_of(state.team, streaming.levels);
    streaming.check_cost = state.team.largest(streaming.check_cost);
    streaming_ = streaming;
  }

  Rig* state_;
  Needs needs_;
  /// The exchange depth and the device memory if the field is not streamed.
  int depth_;
  Index bytes_ = 0;
  bool may_stream_ = false;
  /// Without a memory limit, streaming uses the device's memory divided by this number.
  Index share_ = 16;
  std::optional<StreamShape> streaming_;
};

}  // namespace

GridPlan plan_call(Rig& state, const Needs& needs) { return StrategySelector(state, needs).plan(); }

std::unique_ptr<Sweeper> open_sweeper(Rig& state, const Needs& needs) {
  std::unique_ptr<Sweeper> strategy = StrategySelector(state, needs).make_strategy();
  strategy->open();
  return strategy;
}

}  // namespace millrace::detail::grid

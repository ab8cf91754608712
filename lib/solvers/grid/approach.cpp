#include "solvers/grid/approach.hpp"

#include <algorithm>
#include <millrace/core/detail/text.hpp>

#include "core/arithmetic.hpp"
#include "pipeline/planner.hpp"
#include "runtime/executor_state.hpp"
#include "solvers/grid/slab.hpp"
#include "solvers/grid/stream_shape.hpp"

namespace millrace::detail::grid {
namespace {

int least_of(Team& team, int number) { return -static_cast<int>(team.largest(-number)); }

/// The sweeps between two exchanges of halos.
int exchange_depth(Rig& rig, const Needs& needs) {
  if (rig.team.is_alone()) return 0;
  if (rig.setting.in_order || needs.schedule == Schedule::plain) return 1;
  const int room = rig.halo_room();
  if (rig.depth > 0) return std::min(rig.depth, room);
  // A CPU takes long enough over one pass. A GPU must not stop that often for the host. But both
  // ranks sweep over a halo, so it stays a small share of a part.
  const int pass = std::max(1, pass_levels(rig, 256) / rig.setting.levels_per_sweep());
  const int passes = rig.setting.on_host ? 1 : 5 - rig.part.rank;
  return least_of(rig.team, std::max(1, std::min(std::max(pass * passes, 4), room / 8)));
}

class Approach {
 public:
  Approach(Rig& rig, const Needs& needs)
      : rig_(&rig), needs_(needs), depth_(exchange_depth(rig, needs)) {
    rig.choose_checks(false);
    bool is_bound = false;
    bool is_able = false;
    rig.team.together([&] {
      bytes_ = rig.team.is_alone() ? whole_bytes(rig, needs) : part_bytes(rig, needs, depth_);
      const auto moved = [&](const Storage& array) {
        return rig.must_move(array) ? array.array.bytes() : 0;
      };
      bytes_ += moved(rig.field);
      for (std::size_t w = 0; w < rig.windows().size(); ++w)
        bytes_ += moved(rig.windows().storage(w));
      is_bound = rig.must_move(rig.field) && !needs.framed && !rig.setting.in_order &&
                 rig.context.instance.backend != BackendKind::none;
      is_able = is_bound && can_stream(rig);
    });
    may_stream_ = !rig.team.any(!is_able);
    const bool is_over = is_bound && bytes_ > (has_limit() ? limit() : limit() / 8 * 7);
    if (!rig.team.any(is_over)) return;
    if (may_stream_) {
      stream();
    } else {
      rig.team.together([&] {
        if (is_over && has_limit()) throw too_small(bytes_);
      });
    }
  }

  [[nodiscard]] GridPlan plan() const {
    GridPlan plan{.depth = depth_, .device_bytes = static_cast<std::size_t>(bytes_)};
    if (shape_)
      plan = {true, shape_->slab, shape_->depth, static_cast<std::size_t>(shape_->bytes())};
    plan.checks_windows = rig_->setting.checks_windows;
    plan.holds_field = rig_->setting.holds_field;
    return plan;
  }

  /// Where other data has taken the room, it streams, and without a limit in ever less memory.
  std::unique_ptr<Sweeper> make_sweeper() {
    Rig& rig = *rig_;
    for (;; stream()) {
      std::unique_ptr<Sweeper> sweeper;
      rig.team.together([&] {
        try {
          sweeper = sweeper_as_planned();
        } catch (const AllocationError&) {
          const bool can_shrink = shape_ ? !has_limit() && share_ < 1024 : may_stream_;
          if (!can_shrink) throw;
        }
      });
      if (!rig.team.any(!sweeper)) return sweeper;
      sweeper.reset();
      rig.device()->trim();
      if (shape_) share_ *= 2;
    }
  }

 private:
  [[nodiscard]] std::unique_ptr<Sweeper> sweeper_as_planned() const {
    Rig& rig = *rig_;
    if (shape_) {
      rig.release();
      return stream_sweeper(rig, needs_, *shape_);
    }
    auto sweeper =
        rig.team.is_alone() ? whole_sweeper(rig, needs_) : part_sweeper(rig, needs_, depth_);
    if (rig.is_far()) rig.context.state->record({.peak_bytes = plan().device_bytes});
    return sweeper;
  }

  [[nodiscard]] bool has_limit() const { return rig_->context.options.memory_limit != 0; }
  /// The user's, or else all that the device has.
  [[nodiscard]] Index limit() const {
    return as_index(has_limit() ? rig_->context.options.memory_limit
                                : rig_->device()->backend().memory_bytes());
  }

  [[nodiscard]] MemoryLimitError too_small(Index minimum) const {
    // The minimum does not depend on the other options.
    return limit_error("a solver on " + named("field", rig_->field.label), minimum, limit(),
                       {.memory_limit = rig_->context.options.memory_limit});
  }

  void stream() {
    Rig& rig = *rig_;
    rig.choose_checks(true);
    Index room = 0;
    StreamShape shape;
    rig.team.together([&] {
      const Index least = least_stream_bytes(rig);
      // Alone, a small field may need less when it is whole.
      const bool may_be_whole = rig.team.is_alone() && (!has_limit() || bytes_ > limit());
      if (least > limit()) throw too_small(may_be_whole ? std::min(least, bytes_) : least);
      room = has_limit() ? limit() : std::max(least, limit() / share_);
      shape = shape_stream(rig, room);
    });
    const int depth = least_of(rig.team, shape.depth);
    if (depth < shape.depth) shape = shape_stream(rig, room, depth);
    // Trips are whole passes long, and all ranks must end them at the same sweeps.
    shape.levels = least_of(rig.team, shape.levels);
    shape.check_cost = rig.team.largest(shape.check_cost);
    shape_ = shape;
  }

  Rig* rig_;
  Needs needs_;
  /// These two are for a field that the space holds.
  int depth_;
  Index bytes_ = 0;
  bool may_stream_ = false;
  /// Without a limit, a stream takes one in so many of the device's bytes.
  Index share_ = 16;
  std::optional<StreamShape> shape_;
};

}  // namespace

GridPlan plan_call(Rig& rig, const Needs& needs) { return Approach(rig, needs).plan(); }

std::unique_ptr<Sweeper> open_sweeper(Rig& rig, const Needs& needs) {
  std::unique_ptr<Sweeper> sweeper = Approach(rig, needs).make_sweeper();
  sweeper->open();
  return sweeper;
}

}  // namespace millrace::detail::grid

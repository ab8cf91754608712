#include <fmt/core.h>

#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/calls.hpp>

#include "runtime/tools.hpp"
#include "solvers/grid/approach.hpp"
#include "solvers/grid/input_checks.hpp"
#include "solvers/grid/iteration.hpp"

namespace millrace::detail::grid {
namespace {

Needs needs_of(Schedule schedule, bool has_bookmark) {
  return {
      .schedule = schedule,
      .saves = schedule != Schedule::plain && (schedule != Schedule::tiled_norec || has_bookmark)};
}

/// Those of `GridIteration::measure`.
void add_probes(Needs& needs, Measure measure, const Kind& kind, const Bookmark& bookmark) {
  if (measure != Measure::residual && measure != Measure::relative_residual) return;
  needs.each_check.push_back(Probe::residual);
  if (measure == Measure::residual) return;
  if (bookmark.unit == 0) needs.first_check.push_back(Probe::right_hand_side);
  if (!kind.diagonal_varies) return;
  needs.each_check.push_back(Probe::scaled_residual);
  if (bookmark.scaled_unit == 0) needs.first_check.push_back(Probe::scaled_right_hand_side);
}

/// With a `goal`, it first makes sure that there is a solution. If `work` throws, the field is left
/// with its latest sweep.
void run_call(Rig& rig, const Needs& needs, const std::optional<Goal>& goal,
              const std::function<void(Sweeper&)>& work) {
  wait_for_chains();
  rig.start_call();
  const std::unique_ptr<Sweeper> sweeper = open_sweeper(rig, needs);
  refuse_flaws(rig, *sweeper);
  if (goal) refuse_imbalance(rig, *sweeper, *goal);
  try {
    work(*sweeper);
  } catch (...) {
    if (!rig.team.is_spoiled(std::current_exception())) sweeper->close();
    throw;
  }
  sweeper->close();
  rig.team.together([&] { rig.windows().refuse_strays(); });
}

}  // namespace

Engine::Engine(Context context, Storage field, const Kind& kind, const GridOptions& options,
               std::unique_ptr<Kernels> kernels, std::unique_ptr<Chores> chores)
    : rig_(std::make_unique<Rig>(std::move(context), std::move(field), kind, options,
                                 std::move(kernels), std::move(chores))) {}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::advance(Index sweeps) {
  rig_->team.require_same({{"the call", 0}, {"the number of sweeps", sweeps}});
  if (sweeps < 0) throw ArgumentError(fmt::format("cannot advance by {} sweeps", sweeps));
  const ToolRegion region("advance", rig_->field.label);
  run_call(*rig_, {}, {}, [&](Sweeper& sweeper) { sweeper.advance(sweeps, Schedule::tiled); });
}

SolveReport Engine::solve(const SolveOptions& options, const OwnMeasure& measure,
                          Bookmark* bookmark) {
  Team& team = rig_->team;
  const bool goes_on = bookmark != nullptr && !bookmark->history.empty();
  team.together([&] {
    validate(options);
    if (goes_on && options.measure == Measure::relative_residual && bookmark->unit == 0 &&
        bookmark->history.back().measure != 0) {
      throw ArgumentError("this bookmark has no unit, so it is not that of a relative residual");
    }
  });
  team.require_same(
      {{"the call", 1 + (measure ? 1 : 0) + (bookmark != nullptr ? 2 : 0)},
       {"tolerance", options.tolerance},
       {"measure", options.measure},
       {"schedule", options.schedule},
       {"chunk", options.chunk},
       {"first_chunk", options.first_chunk},
       {"least_chunk", options.least_chunk},
       {"max_sweeps", options.max_sweeps},
       {"the bookmark", goes_on ? bookmark->history.size() : 0},
       {"the bookmark", bookmark != nullptr && bookmark->scaled_unit != 0},
       {"the bookmark", bookmark != nullptr ? bookmark->unit_revisions : 0},
       {"the bookmark", goes_on ? bookmark->history.back().sweeps : 0},
       {"the bookmark", bookmark != nullptr && bookmark->beyond ? bookmark->beyond->sweeps : 0}});
  SolveOptions in_step = options;
  if (team.any(options.observer != nullptr)) {
    in_step.observer = [&](const Check& check) {
      team.together([&] {
        if (options.observer) options.observer(check);
      });
    };
  }
  const ToolRegion region("solve", rig_->field.label);
  Bookmark unkept;
  Bookmark& units = bookmark != nullptr ? *bookmark : unkept;
  Needs needs = needs_of(options.schedule, bookmark != nullptr);
  needs.framed = measure != nullptr;
  if (!measure) add_probes(needs, options.measure, rig_->kind, units);
  std::optional<Goal> goal;
  // With a tolerance of 0, the caller wants all sweeps and expects no solution.
  if (!goes_on && options.tolerance > 0 && may_lack_solution(*rig_)) {
    goal = {options.tolerance, measure ? std::nullopt : std::optional(options.measure)};
    needs.first_check.push_back(Probe::balance);
  }
  SolveReport report;
  run_call(*rig_, needs, goal, [&](Sweeper& sweeper) {
    GridIteration iteration(*rig_, sweeper, options, measure, units);
    report = drive(iteration, in_step, bookmark);
  });
  return report;
}

GridPlan Engine::plan(std::optional<Schedule> schedule) {
  rig_->team.require_same(
      {{"the call", -1}, {"schedule", schedule ? static_cast<int>(*schedule) : -1}});
  return plan_call(*rig_, schedule ? needs_of(*schedule, false) : Needs{});
}

}  // namespace millrace::detail::grid

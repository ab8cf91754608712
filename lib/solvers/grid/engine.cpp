// The calls of a `GridSolver`: each checks its arguments, chooses a strategy and runs it.
#include <fmt/core.h>

#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/calls.hpp>

#include "runtime/tools.hpp"
#include "solvers/grid/input_checks.hpp"
#include "solvers/grid/iteration.hpp"

namespace millrace::detail::grid {
namespace {

Needs requirements_for(Schedule schedule, bool has_bookmark) {
  return {
      .schedule = schedule,
      .saves = schedule != Schedule::plain && (schedule != Schedule::tiled_norec || has_bookmark)};
}

/// Lists the diagnostics that `GridIteration::measure` will ask for.
void add_diagnostics(Needs& needs, Measure measure, const Kind& info, const Bookmark& bookmark) {
  if (measure != Measure::residual && measure != Measure::relative_residual) return;
  needs.each_check.push_back(Probe::residual);
  if (measure == Measure::residual) return;
  if (bookmark.unit == 0) needs.first_check.push_back(Probe::right_hand_side);
  if (!info.diagonal_varies) return;
  needs.each_check.push_back(Probe::scaled_residual);
  if (bookmark.scaled_unit == 0) needs.first_check.push_back(Probe::scaled_right_hand_side);
}

/// Checks the input, and runs `work`. With a `goal`, it also checks that there is a solution. If
/// `work` throws, the field gets the result of the latest sweep, unless that is unusable.
void run_call(Rig& state, const Needs& needs, const std::optional<Goal>& goal,
              const std::function<void(Sweeper&)>& work) {
  wait_for_chains();
  state.start_call();
  const std::unique_ptr<Sweeper> strategy = open_sweeper(state, needs);
  refuse_flaws(state, *strategy);
  if (goal) refuse_imbalance(state, *strategy, *goal);
  try {
    work(*strategy);
  } catch (...) {
    if (!state.team.is_spoiled(std::current_exception())) strategy->close();
    throw;
  }
  strategy->close();
  state.team.together([&] { state.windows().refuse_strays(); });
}

}  // namespace

Engine::Engine(Context context, Storage field, const Kind& info, const GridOptions& options,
               std::unique_ptr<Kernels> kernels, std::unique_ptr<Chores> field_ops)
    : state_(std::make_unique<Rig>(std::move(context), std::move(field), info, options,
                                   std::move(kernels), std::move(field_ops))) {}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::advance(Index sweeps) {
  state_->team.require_same({{"the call", 0}, {"the number of sweeps", sweeps}});
  if (sweeps < 0) throw ArgumentError(fmt::format("cannot advance by {} sweeps", sweeps));
  const ToolRegion region("advance", state_->field.label);
  run_call(*state_, {}, {}, [&](Sweeper& strategy) { strategy.advance(sweeps, Schedule::tiled); });
}

SolveReport Engine::solve(const SolveOptions& options, const OwnMeasure& measure,
                          Bookmark* bookmark) {
  Team& group = state_->team;
  const bool resumes = bookmark != nullptr && !bookmark->history.empty();
  group.together([&] {
    validate(options);
    if (resumes && options.measure == Measure::relative_residual && bookmark->unit == 0 &&
        bookmark->history.back().measure != 0) {
      throw ArgumentError("this bookmark has no unit, so it is not that of a relative residual");
    }
  });
  group.require_same(
      {{"the call", 1 + (measure ? 1 : 0) + (bookmark != nullptr ? 2 : 0)},
       {"tolerance", options.tolerance},
       {"measure", options.measure},
       {"schedule", options.schedule},
       {"chunk", options.chunk},
       {"first_chunk", options.first_chunk},
       {"least_chunk", options.least_chunk},
       {"max_sweeps", options.max_sweeps},
       {"the bookmark", resumes ? bookmark->history.size() : 0},
       {"the bookmark", bookmark != nullptr && bookmark->scaled_unit != 0},
       {"the bookmark", bookmark != nullptr ? bookmark->unit_revisions : 0},
       {"the bookmark", resumes ? bookmark->history.back().sweeps : 0},
       {"the bookmark", bookmark != nullptr && bookmark->beyond ? bookmark->beyond->sweeps : 0}});
  SolveOptions synchronised = options;
  if (group.any(options.observer != nullptr)) {
    synchronised.observer = [&](const Check& check) {
      group.together([&] {
        if (options.observer) options.observer(check);
      });
    };
  }
  const ToolRegion region("solve", state_->field.label);
  Bookmark unkept;
  Bookmark& units = bookmark != nullptr ? *bookmark : unkept;
  Needs needs = requirements_for(options.schedule, bookmark != nullptr);
  needs.framed = measure != nullptr;
  if (!measure) add_diagnostics(needs, options.measure, state_->kind, units);
  std::optional<Goal> goal;
  // With a tolerance of 0, the caller wants all sweeps and expects no solution.
  if (!resumes && options.tolerance > 0 && may_lack_solution(*state_)) {
    goal = {options.tolerance, measure ? std::nullopt : std::optional(options.measure)};
    needs.first_check.push_back(Probe::balance);
  }
  SolveReport report;
  run_call(*state_, needs, goal, [&](Sweeper& strategy) {
    GridIteration iteration(*state_, strategy, options, measure, units);
    report = drive(iteration, synchronised, bookmark);
  });
  return report;
}

GridPlan Engine::plan(std::optional<Schedule> schedule) {
  state_->team.require_same(
      {{"the call", -1}, {"schedule", schedule ? static_cast<int>(*schedule) : -1}});
  return plan_call(*state_, schedule ? requirements_for(*schedule, false) : Needs{});
}

}  // namespace millrace::detail::grid

// The calls of a `GridSolver`: each checks its arguments, chooses a strategy and runs it.
#include <fmt/core.h>

#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/map_operations.hpp>

#include "profiling/kokkos_tools.hpp"
#include "runtime/runtime.hpp"
#include "solvers/grid/input_checks.hpp"
#include "solvers/grid/iteration.hpp"
#include "solvers/grid/multigrid/multigrid_cycles.hpp"

namespace millrace::detail::grid {
namespace {

SolveRequirements requirements_for(Schedule schedule, bool has_bookmark) {
  return {
      .schedule = schedule,
      .saves = schedule != Schedule::plain && (schedule != Schedule::tiled_norec || has_bookmark)};
}

/// Lists the diagnostics that `GridIteration::measure` will ask for.
void add_diagnostics(SolveRequirements& needs, Measure measure, const StencilInfo& info,
                     const Bookmark& bookmark) {
  if (measure != Measure::residual && measure != Measure::relative_residual) return;
  needs.each_check.push_back(Diagnostic::residual);
  if (measure == Measure::residual) return;
  if (bookmark.unit == 0) needs.first_check.push_back(Diagnostic::right_hand_side);
  if (!info.diagonal_varies) return;
  needs.each_check.push_back(Diagnostic::scaled_residual);
  if (bookmark.scaled_unit == 0) needs.first_check.push_back(Diagnostic::scaled_right_hand_side);
}

/// Checks the input, and runs `work`. With a `goal`, it also checks that there is a solution. If
/// `work` throws, the field gets the result of the latest sweep, unless that is unusable.
void run_call(GridSolverState& state, const SolveRequirements& needs,
              const std::optional<Goal>& goal, const std::function<void(SweepStrategy&)>& work) {
  wait_for_chains();
  run_recorded_loops("a solver");  // Its stencil may hold Views.
  state.start_call();
  const std::unique_ptr<SweepStrategy> strategy =
      state.info.multigrid ? open_multigrid(state, needs.schedule) : open_strategy(state, needs);
  check_input_values(state, *strategy);
  if (goal) check_solvable(state, *strategy, *goal);
  try {
    strategy->begin();
    work(*strategy);
  } catch (...) {
    if (!state.group.is_state_lost(std::current_exception())) strategy->close();
    throw;
  }
  strategy->close();
  state.group.run_collective([&] { state.windows().throw_if_out_of_bounds(); });
}

}  // namespace

GridSolverImpl::GridSolverImpl(ExecutorContext context, Storage field, const StencilInfo& info,
                               const GridOptions& options, std::unique_ptr<Kernels> kernels,
                               std::unique_ptr<FieldOps> field_ops)
    : state_(std::make_unique<GridSolverState>(std::move(context), std::move(field), info, options,
                                               std::move(kernels), std::move(field_ops))) {}

GridSolverImpl::GridSolverImpl(GridSolverImpl&&) noexcept = default;
GridSolverImpl& GridSolverImpl::operator=(GridSolverImpl&&) noexcept = default;
GridSolverImpl::~GridSolverImpl() = default;

void GridSolverImpl::replace_by(GridSolverImpl next) {
  next.state_->take_memory_from(*state_);
  *this = std::move(next);
}

void GridSolverImpl::advance(Index sweeps) {
  state_->group.require_same({{"the call", 0}, {"the number of sweeps", sweeps}});
  if (sweeps < 0) throw ArgumentError(fmt::format("cannot advance by {} sweeps", sweeps));
  const ProfilingRegion region("advance", state_->field.label);
  run_call(*state_, {}, {},
           [&](SweepStrategy& strategy) { strategy.advance(sweeps, Schedule::tiled); });
  state_->purity().note_success(sweeps);
}

SolveReport GridSolverImpl::solve(const SolveOptions& options, const UserMeasure& measure,
                                  Bookmark* bookmark) {
  RankGroup& group = state_->group;
  const bool resumes = bookmark != nullptr && !bookmark->history.empty();
  group.run_collective([&] {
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
  // A cycle costs more than a check, so each is checked. The schedule applies to the smoother.
  if (state_->info.multigrid) synchronised.schedule = Schedule::plain;
  if (group.any(options.observer != nullptr)) {
    synchronised.observer = [&](const Check& check) {
      group.run_collective([&] {
        state_->purity().compare();
        if (options.observer) options.observer(check);
      });
    };
  }
  const ProfilingRegion region("solve", state_->field.label);
  Bookmark unkept;
  Bookmark& units = bookmark != nullptr ? *bookmark : unkept;
  SolveRequirements needs = requirements_for(options.schedule, bookmark != nullptr);
  needs.whole_field = measure != nullptr;
  if (!measure) add_diagnostics(needs, options.measure, state_->info, units);
  std::optional<Goal> goal;
  // With a tolerance of 0, the caller wants all sweeps and expects no solution.
  if (!resumes && options.tolerance > 0 && may_lack_solution(*state_)) {
    goal = {options.tolerance, measure ? std::nullopt : std::optional(options.measure)};
    needs.first_check.push_back(Diagnostic::balance);
  }
  SolveReport report;
  run_call(*state_, needs, goal, [&](SweepStrategy& strategy) {
    GridIteration iteration(*state_, strategy, options, measure, units);
    report = drive(iteration, synchronised, bookmark);
  });
  state_->purity().note_success(report.sweeps);
  return report;
}

GridPlan GridSolverImpl::plan(std::optional<Schedule> schedule) {
  state_->group.require_same(
      {{"the call", -1}, {"schedule", schedule ? static_cast<int>(*schedule) : -1}});
  if (state_->info.multigrid) return plan_multigrid(*state_);
  return plan_call(*state_, schedule ? requirements_for(*schedule, false) : SolveRequirements{});
}

}  // namespace millrace::detail::grid

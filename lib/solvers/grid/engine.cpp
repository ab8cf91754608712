#include <fmt/format.h>

#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/calls.hpp>

#include "runtime/tools.hpp"
#include "solvers/grid/approach.hpp"
#include "solvers/grid/iteration.hpp"

namespace millrace::detail::grid {
namespace {

Needs needs_of(const SolveOptions& options, bool has_own_measure, bool has_bookmark) {
  const Schedule schedule = options.schedule;
  const bool is_relative = !has_own_measure && options.measure == Measure::relative_residual;
  return {
      .schedule = schedule,
      .saves = schedule != Schedule::plain && (schedule != Schedule::tiled_norec || has_bookmark),
      .residual = is_relative || (!has_own_measure && options.measure == Measure::residual),
      .residual_at_zero = is_relative,
      .framed = has_own_measure};
}

void refuse_flaws(Rig& rig, Sweeper& sweeper) {
  const Index found = tally_of(rig, sweeper, Probe::flaws).flaw;
  rig.team.together([&] { rig.windows().refuse_strays(); });
  if (found == Tally::flawless) return;
  const Part& part = rig.part;
  const Domain& domain = part.grid;
  const Index number = found / Tally::flaw_kinds;
  const PerAxis<Index> cell{number / domain.x.extent / domain.y.extent,
                            number / domain.x.extent % domain.y.extent, number % domain.x.extent};
  std::vector<Index> indices(part.rank);
  for (int d = 0; d < part.rank; ++d) indices[d] = cell[axis_of(d, part.rank, part.left)];
  constexpr std::array complaints{
      "the value is not finite",
      "the value of a neighbour is not finite",
      "the right-hand side or a coefficient is not finite",
      "the conductivity's border differs from its other end, though the field is periodic",
      "the diagonal is zero",
      "the update gives a value that is not finite"};
  throw ArgumentError(fmt::format("at ({}) of {}, {}", fmt::join(indices, ", "),
                                  named("field", rig.field.label),
                                  complaints.at(found % Tally::flaw_kinds)));
}

/// If `work` throws, the field is left with its latest sweep.
void run_call(Rig& rig, const Needs& needs, const std::function<void(Sweeper&)>& work) {
  wait_for_chains();
  rig.start_call();
  const std::unique_ptr<Sweeper> sweeper = open_sweeper(rig, needs);
  if (rig.check_input) refuse_flaws(rig, *sweeper);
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
  run_call(*rig_, {}, [&](Sweeper& sweeper) { sweeper.advance(sweeps, Schedule::tiled); });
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
  SolveReport report;
  run_call(*rig_, needs_of(options, measure != nullptr, bookmark != nullptr),
           [&](Sweeper& sweeper) {
             double unit = 0;
             GridIteration iteration(*rig_, sweeper, options.measure, measure,
                                     bookmark != nullptr ? bookmark->unit : unit);
             report = drive(iteration, in_step, bookmark);
           });
  return report;
}

GridPlan Engine::plan(std::optional<Schedule> schedule) {
  rig_->team.require_same(
      {{"the call", -1}, {"schedule", schedule ? static_cast<int>(*schedule) : -1}});
  return plan_call(*rig_, schedule ? needs_of({.schedule = *schedule}, false, false) : Needs{});
}

}  // namespace millrace::detail::grid

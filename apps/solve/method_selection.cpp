// Tries methods until one converges, and checks the result against a recomputed residual.
#include "solve/method_selection.hpp"

#include <algorithm>
#include <cmath>
#include <millrace/core/detail/stopwatch.hpp>
#include <utility>

#include "common/cli/progress_bar.hpp"

namespace millrace::linear {
namespace {

using Choice = std::pair<Method, sparse::Relaxation>;

/// Lists the methods to try, from the fastest to the most robust. l1-Jacobi comes last because it
/// cannot overflow, as the recurrence of Gauss-Seidel can.
std::vector<Choice> choices_for(const Matrix& a, const Settings& settings) {
  if (settings.method != Method::automatic) return {{settings.method, settings.relaxation}};
  std::vector<Choice> choices;
  if (may_be_definite(a)) choices.emplace_back(Method::cg, settings.relaxation);
  choices.emplace_back(Method::gmres, settings.relaxation);
  choices.emplace_back(Method::gmres,
                       sparse::Relaxation{.method = sparse::Method::jacobi, .l1 = true});
  return choices;
}

SolveResult run_method(const SolverBackend& backend, Method method, Task task) {
  if (method == Method::cg) {
    set_boundary_values(*task.system, task.x);
    return backend.cg(task);
  }
  if (method != Method::gmres) return backend.relax(task);
  // In a transport problem the flow often follows the row order, which colouring would break up.
  constexpr Index most_natural_rows = 100'000;
  if (task.relaxation.order == sparse::Order::automatic &&
      task.system->a.rows() <= most_natural_rows) {
    task.relaxation.order = sparse::Order::natural;
  }
  return backend.gmres(task);
}

/// Adds one method's result to `outcome`. `began` is the time at which the method's set-up started.
void add_attempt(Outcome& outcome, MethodResult attempt, double began) {
  SolveReport& all = outcome.report;
  for (const Check& check : attempt.report.history) {
    if (check.sweeps == 0 && !all.history.empty()) continue;
    all.history.push_back(
        {all.sweeps + check.sweeps, check.measure, began + attempt.setup_seconds + check.seconds});
  }
  all.status = attempt.report.status;
  all.stalled = attempt.report.stalled;
  all.sweeps += attempt.report.sweeps;
  all.discarded_sweeps += attempt.report.discarded_sweeps;
  all.fell_back = attempt.report.fell_back || !outcome.attempts.empty();
  outcome.setup_seconds += attempt.setup_seconds;
  outcome.attempts.push_back(std::move(attempt));
}

/// Compares x with the known solution, as an ill-conditioned matrix can hide an error from the
/// residual.
void compare_with_ones(Outcome& outcome, double tolerance) {
  double error = 0;
  for (const double value : outcome.x) error = std::max(error, std::abs(value - 1));
  outcome.error = error;
  // A loose tolerance asks for a rough x.
  outcome.is_wrong = outcome.report.converged() && error > std::max(0.1, 1e4 * tolerance);
  if (outcome.is_wrong) outcome.report.status = Status::limit;
}

}  // namespace

Outcome solve_system(const SolverBackend& backend, const System& system, const Settings& settings,
                     Schedule schedule) {
  const detail::Stopwatch watch;
  Outcome outcome;
  outcome.schedule = schedule;
  outcome.x.resize(system.b.size());
  SolveReport& report = outcome.report;

  apps::ProgressBar bar;
  SolveOptions options = settings.solve;
  options.schedule = schedule;
  if (apps::ProgressBar::is_enabled())
    options.observer = apps::progress_observer(bar, settings.solve);

  for (const auto& [method, relaxation] : choices_for(system.a, settings)) {
    const double began = watch.seconds();
    options.max_sweeps = settings.solve.max_sweeps - report.sweeps;
    options.max_seconds = settings.solve.max_seconds - began;
    const Task task{&system, outcome.x, relaxation, options};
    add_attempt(outcome, {run_method(backend, method, task), method, relaxation}, began);
    if (report.status != Status::diverged && !report.stalled) break;
  }
  report.seconds = watch.seconds();

  outcome.residuals = relative_residuals(system, outcome.x);
  report.measure = outcome.residuals.measure();
  // Near the level of rounding, a method's own residual can meet a tolerance that the true one
  // misses.
  if (report.converged() && report.measure > options.tolerance) {
    report.status = Status::limit;
    report.stalled = true;
  }
  if (settings.rhs.empty()) compare_with_ones(outcome, options.tolerance);
  return outcome;
}

}  // namespace millrace::linear

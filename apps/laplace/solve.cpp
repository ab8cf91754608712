// Runs a solve with its progress bar and checkpoints, and measures the result.
#include "laplace/solve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/checkpoint/writer.hpp"
#include "common/cli/progress_bar.hpp"
#include "common/field/field_statistics.hpp"

namespace millrace::laplace {
namespace {

/// Returns the larger number, or a NaN if either is one.
double larger_of(double a, double b) { return std::isnan(b) ? b : std::max(a, b); }

/// Returns the largest |f + div(a grad u)| over the unknowns of all ranks.
double largest_residual(apps::MpiSession& mpi, const apps::Field2D& u, const Equation& equation) {
  const apps::LocalRows& local = u.local_rows();
  const double scale = 1 / (equation.spacing * equation.spacing);
  double largest = 0;
  for (Index i = local.unknowns.begin; i < local.unknowns.end; ++i) {
    local.for_unknown_columns([&](Index j) {
      const auto inflow = [&](Index row, Index column) {
        const double a = equation.a ? ((*equation.a)(i, j) + (*equation.a)(row, column)) / 2 : 1;
        return a * (u(row, column) - u(i, j));
      };
      double around = inflow(i + 1, j) + inflow(i - 1, j) + inflow(i, j + local.depth()) +
                      inflow(i, j - local.depth());
      if (local.nz > 0) around += inflow(i, j + 1) + inflow(i, j - 1);
      const double f = equation.f ? (*equation.f)(i, j) : 0;
      largest = larger_of(largest, std::abs(f + (scale * around)));
    });
  }
  for (const double of_rank : mpi.gather(largest)) largest = larger_of(largest, of_rank);
  return largest;
}

SolveReport solve_with_checkpoints(apps::MpiSession& mpi, const Solver& solver,
                                   SolveOptions options, Problem& problem,
                                   const apps::CheckpointFlags& flags) {
  apps::CheckpointWriter writer(mpi, flags, "laplace", problem.first_checksum);
  CheckpointState& state = problem.state;
  state.omega = solver.omega;
  options.stop = writer.stop();
  options.max_seconds = flags.interval;
  for (double seconds = 0;;) {
    SolveReport report = solver.solve(options, &state.bookmark);
    report.seconds = seconds += report.seconds;
    if (report.status == Status::diverged) return report;
    writer.save(problem.field, state.words());
    if (report.converged() || report.stalled || report.sweeps == options.max_sweeps) return report;
    writer.end_if_interrupted(fmt::format("sweep {}", report.sweeps));
  }
}

/// Calls `visit` with each unknown of a whole field.
template <class Visit>
void for_unknowns(apps::Field2D& field, const Visit& visit) {
  const apps::LocalRows& local = field.local_rows();
  for (Index i = local.unknowns.begin; i < local.unknowns.end; ++i)
    local.for_unknown_columns([&](Index j) { visit(field(i, j)); });
}

/// Takes the tolerance as a share of the largest unknown. One multigrid cycle reveals that, unless
/// the first guess was far larger than the solution.
SolveReport solve_relatively(const Solver& solver, SolveOptions options, apps::Field2D& field) {
  Bookmark bookmark;
  SolveOptions once = options;
  once.tolerance = 0;
  once.max_sweeps = std::min<Index>(options.max_sweeps, 1);
  SolveReport report = solver.solve(once, &bookmark);
  if (report.status != Status::limit) return report;
  const auto tolerance_for_field = [&, share = options.tolerance] {
    // Without a lower bound, a solution that is zero would never be reached.
    double largest = 1e-270;
    for_unknowns(field, [&](double value) { largest = std::max(largest, std::abs(value)); });
    return share * largest;
  };
  do {  // NOLINT(*-avoid-do-while)
    options.tolerance = tolerance_for_field();
    const double seconds = report.seconds;
    report = solver.solve(options, &bookmark);
    report.seconds += seconds;
  } while (report.converged() && report.measure > tolerance_for_field());
  return report;
}

Outcome solve_under(Schedule schedule, apps::MpiSession& mpi, apps::Field2D& field,
                    Problem& problem, const Settings& settings) {
  apps::ProgressBar bar;
  SolveOptions options = settings.solve;
  options.schedule = schedule;
  if (mpi.size() == 1 && apps::ProgressBar::is_enabled()) {
    options.observer = apps::progress_observer(bar, settings.solve);
  }

  Outcome outcome;
  outcome.schedule = schedule;
  outcome.resumed_at = problem.state.sweeps();
  with_solver(mpi, field, problem.equation, settings.method(), settings.executor_options(),
              [&](const Solver& solver) {
                Bookmark* bookmark = settings.keeps_bookmark() ? &problem.state.bookmark : nullptr;
                outcome.omega = solver.omega;
                if (settings.has_relative_tolerance) {
                  outcome.report = solve_relatively(solver, options, field);
                } else if (settings.checkpoints.file.empty()) {
                  outcome.report = solver.solve(options, bookmark);
                } else {
                  outcome.report =
                      solve_with_checkpoints(mpi, solver, options, problem, settings.checkpoints);
                }
                outcome.usage = solver.usage();
              });
  outcome.mean = apps::mean_of(mpi, field);
  outcome.residual = largest_residual(mpi, field, problem.equation);
  return outcome;
}

}  // namespace

Outcome solve_problem(apps::MpiSession& mpi, Problem& problem, const Settings& settings) {
  return solve_under(settings.solve.schedule, mpi, problem.field, problem, settings);
}

std::vector<Outcome> solve_with_each_schedule(apps::MpiSession& mpi, Problem& problem,
                                              const Settings& settings) {
  std::vector<Outcome> all(apps::schedule_names.size());
  const auto chosen = static_cast<std::size_t>(settings.solve.schedule);
  for (std::size_t number = 0; number < all.size(); ++number) {
    if (number == chosen) continue;
    apps::Field2D copy(problem.field.local_rows());
    std::ranges::copy(problem.field.values(), copy.values().begin());
    all[number] = solve_under(static_cast<Schedule>(number), mpi, copy, problem, settings);
  }
  all[chosen] = solve_problem(mpi, problem, settings);
  return all;
}

}  // namespace millrace::laplace

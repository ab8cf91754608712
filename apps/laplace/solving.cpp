#include "laplace/solving.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/checkpoint_writer.hpp"
#include "common/progress_bar.hpp"
#include "common/summaries.hpp"

namespace millrace::laplace {
namespace {

/// A NaN counts as the largest.
double larger_of(double a, double b) { return std::isnan(b) ? b : std::max(a, b); }

/// The largest |f + u_xx + u_yy| among the unknowns of all ranks.
double largest_residual(apps::World& world, const apps::Plane& u, const Equation& equation) {
  const apps::Part& part = u.part();
  const double scale = 1 / (equation.spacing * equation.spacing);
  double largest = 0;
  for (Index i = part.unknowns.begin; i < part.unknowns.end; ++i) {
    for (Index j = 1; j <= part.ny; ++j) {
      const double around = u(i + 1, j) + u(i - 1, j) + u(i, j + 1) + u(i, j - 1);
      const double f = equation.f ? (*equation.f)(i, j) : 0;
      largest = larger_of(largest, std::abs(f + (scale * (around - (4 * u(i, j))))));
    }
  }
  for (const double of_rank : world.gather(largest)) largest = larger_of(largest, of_rank);
  return largest;
}

SolveReport solve_with_checkpoints(apps::World& world, const Solver& solver, SolveOptions options,
                                   Problem& problem, const apps::CheckpointFlags& flags) {
  apps::CheckpointWriter writer(world, flags, "laplace", problem.first_checksum);
  State& state = problem.state;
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

Outcome solve_under(Schedule schedule, apps::World& world, apps::Plane& field, Problem& problem,
                    const Settings& settings) {
  apps::ProgressBar bar;
  SolveOptions options = settings.solve;
  options.schedule = schedule;
  if (world.size() == 1 && apps::ProgressBar::wanted()) {
    options.observer = apps::progress_on(bar, settings.solve);
  }

  Outcome outcome;
  outcome.schedule = schedule;
  outcome.resumed_at = problem.state.sweeps();
  with_solver(world, field, problem.equation, settings.method(), settings.executor_options(),
              [&](const Solver& solver) {
                Bookmark* bookmark = settings.keeps_bookmark() ? &problem.state.bookmark : nullptr;
                outcome.omega = solver.omega;
                outcome.report = settings.checkpoints.file.empty()
                                     ? solver.solve(options, bookmark)
                                     : solve_with_checkpoints(world, solver, options, problem,
                                                              settings.checkpoints);
                outcome.usage = solver.usage();
              });
  outcome.mean = apps::mean_of(world, field);
  outcome.residual = largest_residual(world, field, problem.equation);
  return outcome;
}

}  // namespace

Outcome solve_problem(apps::World& world, Problem& problem, const Settings& settings) {
  return solve_under(settings.solve.schedule, world, problem.field, problem, settings);
}

std::vector<Outcome> solve_under_each(apps::World& world, Problem& problem,
                                      const Settings& settings) {
  std::vector<Outcome> all(apps::schedule_names.size());
  const auto chosen = static_cast<std::size_t>(settings.solve.schedule);
  for (std::size_t number = 0; number < all.size(); ++number) {
    if (number == chosen) continue;
    apps::Plane copy(problem.field.part());
    std::ranges::copy(problem.field.values(), copy.values().begin());
    all[number] = solve_under(static_cast<Schedule>(number), world, copy, problem, settings);
  }
  all[chosen] = solve_problem(world, problem, settings);
  return all;
}

}  // namespace millrace::laplace

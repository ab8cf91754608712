#pragma once

/// \file
/// Runs the solves that a command line asks for. Kokkos must be running, and all is collective.

#include "laplace/problem.hpp"

namespace millrace::laplace {

/// A solve under one schedule.
struct Outcome {
  Schedule schedule = Schedule::tiled;
  double omega = 1;
  /// The sweeps that a checkpoint brought.
  Index resumed_at = 0;
  SolveReport report;
  apps::Usage usage;
  double mean = 0;
  double residual = 0;
};

/// Under `--schedule`, from and with checkpoints if `settings` name them.
Outcome solve_problem(apps::World& world, Problem& problem, const Settings& settings);

/// Under each schedule, in their order. The field gets the result of `--schedule`.
std::vector<Outcome> solve_under_each(apps::World& world, Problem& problem,
                                      const Settings& settings);

}  // namespace millrace::laplace

// Runs the solves of millrace-laplace. The calls are collective, and need Kokkos initialised.
#pragma once

#include "laplace/problem.hpp"

namespace millrace::laplace {

/// The result of a solve with one schedule.
struct Outcome {
  Schedule schedule = Schedule::tiled;
  double omega = 1;
  /// The sweep of the checkpoint from which the run resumed, or 0.
  Index resumed_at = 0;
  SolveReport report;
  apps::DeviceUsage usage;
  double mean = 0;
  double residual = 0;
};

/// Solves with the schedule of `--schedule`, and with the checkpoints that `settings` names.
Outcome solve_problem(apps::MpiSession& mpi, Problem& problem, const Settings& settings);

/// Solves once with each schedule. The field ends up with the result of `--schedule`.
std::vector<Outcome> solve_with_each_schedule(apps::MpiSession& mpi, Problem& problem,
                                              const Settings& settings);

}  // namespace millrace::laplace

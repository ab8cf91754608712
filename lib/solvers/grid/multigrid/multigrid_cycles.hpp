// Multigrid as a strategy for a `GridSolver`, in which each sweep is one cycle.
#pragma once

#include "solvers/grid/sweep_strategy.hpp"

namespace millrace::detail::grid {

/// These stand for `plan_call` and `open_strategy`. The schedule is that of the smoother.
/// \throws MemoryLimitError, and from `open_multigrid` also AllocationError or ArgumentError.
GridPlan plan_multigrid(GridSolverState& state);
std::unique_ptr<SweepStrategy> open_multigrid(GridSolverState& state, Schedule schedule);

}  // namespace millrace::detail::grid

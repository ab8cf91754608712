// The checks of a call's input, before it changes the field. All ranks must call them.
#pragma once

#include <optional>

#include "solvers/grid/sweep_strategy.hpp"

namespace millrace::detail::grid {

/// Checks the values and the indices into windows, if the options or the windows require that.
/// \throws ArgumentError, which names the first bad cell, or AccessError.
void check_input_values(GridSolverState& state, SweepStrategy& strategy);

/// Whether the problem is a built-in one that has no fixed border, and whose c may be zero.
bool may_lack_solution(GridSolverState& state);

/// What a solve must reach.
struct Goal {
  double tolerance = 0;
  /// It is empty if the user gives a measure of their own.
  std::optional<Measure> measure;
};

/// \throws ArgumentError if c is zero, and the mean of f is too far from zero to reach `goal`. Call
/// this only if `may_lack_solution` is true.
void check_solvable(GridSolverState& state, SweepStrategy& strategy, const Goal& goal);

}  // namespace millrace::detail::grid

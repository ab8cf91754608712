#pragma once

/// \file
/// Predicts how many sweeps to run before the next convergence check.

#include <millrace/solvers/report.hpp>
#include <span>

namespace millrace {

/// The costs that the predictor weighs against each other.
struct ChunkCosts {
  /// The cost of a convergence check, in sweeps.
  double check = 1;
  /// Whether a chunk that goes past the tolerance must be run again.
  bool repeats_overshoot = false;
};

/// Returns the number of sweeps to run before the next check, which is at least 1.
///
/// `history` must not be empty, must be sorted by sweeps, and must be above `tolerance`.
[[nodiscard]] Index predict_chunk(std::span<const Check> history, double tolerance,
                                  const ChunkCosts& costs);

}  // namespace millrace

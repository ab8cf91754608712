#pragma once

#include <millrace/solvers/report.hpp>
#include <span>

namespace millrace {

/// What the predictor weighs.
struct ChunkCosts {
  /// The time of a check, in sweeps.
  double check = 1;
  /// Whether a chunk that goes past the tolerance must be run again.
  bool repeats_overshoot = false;
};

/// The number of sweeps to run before the next check: at least 1.
///
/// `history` is in order of sweeps, not empty, and above `tolerance`.
[[nodiscard]] Index predict_chunk(std::span<const Check> history, double tolerance,
                                  const ChunkCosts& costs);

}  // namespace millrace

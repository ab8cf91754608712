#pragma once

/// \file
/// The result of a solve: how it ended, and the history of its convergence checks.

#include <cstdint>
#include <limits>
#include <millrace/core/index.hpp>
#include <string_view>
#include <vector>

namespace millrace {

/// How a solve ended.
enum class Status : std::uint8_t {
  converged,
  /// The solve reached `max_sweeps` or `max_seconds`, or it stalled.
  limit,
  /// The measure is not finite, or has grown by a factor of ten billion. On a grid, `tiled` returns
  /// to its last check. On a matrix, every schedule returns to its best check.
  diverged,
  cancelled,
};

/// Returns the name of the enumerator.
[[nodiscard]] std::string_view to_string(Status status);

/// One convergence check: the measure after `sweeps` sweeps.
struct Check {
  Index sweeps = 0;
  double measure = 0;
  /// The time since the solve began.
  double seconds = 0;
};

struct SolveReport {
  Status status = Status::limit;
  /// The number of sweeps that led to the returned field.
  Index sweeps = 0;
  /// The measure of the returned field. It is NaN if it measures a change and no sweep was kept.
  double measure = std::numeric_limits<double>::quiet_NaN();
  double seconds = 0;
  /// The number of sweeps that were run and then rolled back.
  Index discarded_sweeps = 0;
  /// Whether asynchronous sweeps diverged or stalled, and exact ones continued from the best field.
  bool fell_back = false;
  /// Whether the status is `limit` because the residual stopped falling, as rounding makes it do.
  bool stalled = false;
  /// The checks on the way to the returned field.
  std::vector<Check> history;

  [[nodiscard]] bool converged() const { return status == Status::converged; }
};

}  // namespace millrace

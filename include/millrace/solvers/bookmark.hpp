#pragma once

/// \file
/// The state from which an interrupted solve resumes.

#include <millrace/solvers/report.hpp>
#include <optional>
#include <vector>

namespace millrace {

/// The state of a solve between two convergence checks. Together with the field, it lets the solve
/// continue, in this process or another, as if it had never stopped. An empty one starts a solve.
struct Bookmark {
  /// The checks so far. The last one belongs to the current field.
  std::vector<Check> history;
  Index discarded_sweeps = 0;
  bool fell_back = false;
  /// The earliest check that converged and was rolled back, and the number of such checks before
  /// it.
  std::optional<Check> beyond;
  int overshoots = 0;
  /// The norm by which a relative residual is divided. It is 0 until the first measure.
  double unit = 0;
  /// The same for the residual divided by the diagonal. If it is 0, a solve computes it again. For
  /// a user's stencil it stays 0 unless the solve finds cells that are damped more than others.
  double scaled_unit = 0;
  /// How often `unit` was lowered because a later field gave a better estimate for a user's
  /// stencil.
  int unit_revisions = 0;
};

}  // namespace millrace

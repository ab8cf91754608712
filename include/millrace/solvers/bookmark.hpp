#pragma once

#include <millrace/solvers/report.hpp>
#include <optional>
#include <vector>

namespace millrace {

/// Where a solve stands between two chunks. With the field, it is all that the solve needs to go on
/// as if it had never stopped, in this process or another. An empty one starts a solve.
struct Bookmark {
  /// The checks so far. The last is that of the field.
  std::vector<Check> history;
  Index discarded_sweeps = 0;
  bool fell_back = false;
  /// The earliest check that converged and was taken back, and how many did so before it.
  std::optional<Check> beyond;
  int overshoots = 0;
  /// What a relative residual is over; 0 until the first measure.
  double unit = 0;
  /// The same for the residual over the diagonal. If it is 0, a solve that needs it finds it again.
  double scaled_unit = 0;
  /// How often `unit` was lowered, as a later field gave a better estimate for a user's stencil.
  int unit_revisions = 0;
};

}  // namespace millrace

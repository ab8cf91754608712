// Coarsens one axis of a grid with constant coefficients, for any number of cells.
//
// The coarse cells are evenly spaced too, and cover the same length. So they need not coincide with
// fine cells, and every level has constant coefficients. Values are interpolated linearly.
#pragma once

#include <millrace/solvers/grid/detail/domain.hpp>
#include <vector>

namespace millrace::detail::grid {

/// A weighted sum of up to four cells along an axis. Unused places have the weight 0.
struct WeightedCells {
  static constexpr int most = 4;
  // NOLINTBEGIN(modernize-avoid-c-arrays): device code reads them.
  int index[most] = {1, 1, 1, 1};
  double weight[most] = {};
  // NOLINTEND(modernize-avoid-c-arrays)
};

/// The length of the axis in spacings. A fixed border lies one spacing beyond the last unknown, and
/// any other half a spacing.
double length_of(const Axis& axis);

/// The axis with the fewest unknowns whose spacing is at most twice that of `fine`.
Axis coarsened(const Axis& fine);

/// For each cell of `fine`, its value from two cells of `coarse`.
std::vector<WeightedCells> interpolation(const Axis& fine, const Axis& coarse);
/// For each cell of `coarse`, its mean over cells of `fine`. It is a multiple of the transpose of
/// the interpolation, which keeps a cycle symmetric.
std::vector<WeightedCells> restriction(const Axis& fine, const Axis& coarse);

}  // namespace millrace::detail::grid

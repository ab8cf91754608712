// Coarsens one axis of a grid with constant coefficients, for any number of cells.
//
// The coarse cells are evenly spaced too, and cover the same length. So they need not coincide with
// fine cells, and every level has constant coefficients. Values are interpolated linearly.
#pragma once

#include <millrace/solvers/grid/detail/domain.hpp>

namespace millrace::detail::grid {

/// A weighted sum of up to `Terms` cells along an axis. Unused places have the weight 0.
template <class T, int Terms>
struct alignas(16) WeightedCells {
  // NOLINTBEGIN(modernize-avoid-c-arrays): device code reads them.
  int index[Terms] = {};
  T weight[Terms] = {};
  // NOLINTEND(modernize-avoid-c-arrays)
};

/// A fine cell's value, from two coarse cells.
template <class T>
using Interpolation = WeightedCells<T, 2>;
/// A coarse cell's mean over fine cells. It is a multiple of the transpose of the interpolation,
/// which keeps a cycle symmetric.
template <class T>
using Restriction = WeightedCells<T, 4>;

/// The restriction as a kernel needs it that meets one fine plane after another. It keeps one sum
/// for the even coarse planes, and one for the odd ones.
template <class T>
struct alignas(16) PlaneShares {
  // NOLINTBEGIN(modernize-avoid-c-arrays): device code reads them.
  T weight[2] = {};
  /// The coarse plane whose sum is complete with this plane, or 0.
  int completes[2] = {};
  // NOLINTEND(modernize-avoid-c-arrays)
};

/// The length of the axis in spacings. A fixed border lies one spacing beyond the last unknown, and
/// any other half a spacing.
double length_of(const Axis& axis);

/// The axis with the fewest unknowns whose spacing is at most twice that of `fine`.
Axis coarsened(const Axis& fine);

/// Fills in an entry for each unknown of `fine`, and one for each of `coarse`. They start empty.
template <class T>
void compute_weights(const Axis& fine, const Axis& coarse, Interpolation<T>* interpolation,
                     Restriction<T>* restriction);

/// Fills in an entry for each unknown of `fine`. Around a period, the first one also comes last.
template <class T>
void compute_shares(const Axis& fine, const Axis& coarse, const Restriction<T>* restriction,
                    PlaneShares<T>* shares);

}  // namespace millrace::detail::grid

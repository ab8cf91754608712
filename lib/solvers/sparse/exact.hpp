#pragma once

/// \file
/// The kernels of exact sweeps and of the residual.

#include "solvers/sparse/system.hpp"

namespace millrace::sparse::detail {

/// Where a stage reads x and where it writes it. They differ only for Jacobi.
template <class T>
struct Iterates {
  T* from;
  T* to;
  /// Whether all of `from` is zero, so that the entries need not be read.
  bool from_zero = false;

  /// Those of the stage that comes `stages` later.
  [[nodiscard]] Iterates after(Index stages) const {
    return {stages % 2 == 0 ? from : to, stages % 2 == 0 ? to : from, from_zero && stages == 0};
  }
};

template <class T>
struct ExactKernels {
  /// Updates the rows of `span` at once.
  static void relax(const Site& site, const System<T>& system, const Span& span,
                    const Iterates<T>& x);

  /// The same for the rows of a colour in all blocks, on a host.
  static void relax_colour(const Site& site, const System<T>& system, const Layout& layout,
                           int colour, const Iterates<T>& x);

  /// Takes `sweeps` in one pass through the bands of `layout`, on a host. Each stage is two bands
  /// behind the one before it, so that all stages of a step can run together.
  static void wavefront(const Site& site, const System<T>& system, const Layout& layout,
                        const Course& course, Index sweeps, const Iterates<T>& x);

  /// The 2-norm of (b - A x) / unit, computed in double. `scratch` has room for each slice.
  static double residual(const Site& site, const System<T>& system, int rows, const T* x,
                         double unit, const Array<double>& scratch);
};

}  // namespace millrace::sparse::detail

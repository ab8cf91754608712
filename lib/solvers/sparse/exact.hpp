#pragma once

/// \file
/// The kernels of exact sweeps and of the residual.

#include <millrace/solvers/sparse/detail/krylov.hpp>
#include <span>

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
  [[nodiscard]] Iterates after(Index phases) const {
    return {phases % 2 == 0 ? from : to, phases % 2 == 0 ? to : from, from_zero && phases == 0};
  }
};

/// For each slice, the sum of the squares of (b - A x) / unit, computed in double.
struct Squares {
  double* of_slice = nullptr;
  double unit = 1;
  /// The same with each row over its diagonal entry, if it is not null.
  double* scaled_of_slice = nullptr;
  double scaled_unit = 1;

  [[nodiscard]] Norms norms(const Site& where, Index slices) const;
};

template <class T>
struct ExactKernels {
  /// Updates the rows of `span` at once.
  static void relax(const Site& where, const System<T>& system, const IntInterval& range,
                    const Iterates<T>& x);

  /// The same for spans that are not empty and have no entries in each other, in few launches.
  static void relax_apart(const Site& where, const System<T>& system,
                          std::span<const IntInterval> ranges, const Iterates<T>& x);

  /// The same for the rows of a colour in all blocks, on a host.
  static void relax_colour(const Site& where, const System<T>& system, const Layout& perm,
                           int colour, const Iterates<T>& x);

  /// Takes `sweeps` in one pass through the bands of `layout`, on a host. Each stage is two bands
  /// behind the one before it, so that all stages of a step can run together.
  static void wavefront(const Site& where, const System<T>& system, const Layout& perm,
                        const Course& sequence, Index sweeps, const Iterates<T>& x);

  /// For a span of whole slices.
  static void square_residual(const Site& where, const System<T>& system, const IntInterval& range,
                              const T* x, const Squares& squares);
};

}  // namespace millrace::sparse::detail

// The kernels of exact sweeps and of the residual. A phase updates one colour in one sweep.
#pragma once

#include <millrace/solvers/detail/cg_steps.hpp>
#include <span>

#include "solvers/sparse/sweeps/permuted_system.hpp"

namespace millrace::sparse::detail {

/// The arrays from which a phase reads x and to which it writes x. They differ only for Jacobi.
template <class T>
struct Iterates {
  T* from;
  T* to;
  /// Whether `from` is all zero, so that the off-diagonal entries need not be read.
  bool from_zero = false;

  /// Returns the arrays for the phase that comes `phases` later.
  [[nodiscard]] Iterates after(Index phases) const {
    return {phases % 2 == 0 ? from : to, phases % 2 == 0 ? to : from, from_zero && phases == 0};
  }
};

/// For each slice of 32 rows, the sum of the squares of (b - A x) / unit, computed in double.
struct ResidualPartials {
  double* of_slice = nullptr;
  double unit = 1;
  /// If it is not null, the same sums with each row divided by its diagonal entry.
  double* scaled_of_slice = nullptr;
  double scaled_unit = 1;

  [[nodiscard]] Norms norms(const HostOrDevice& where, Index slices) const;
};

template <class T>
struct ExactKernels {
  /// Updates the rows of `range` in parallel.
  static void relax(const HostOrDevice& where, const PermutedSystem<T>& system,
                    const IntInterval& range, const Iterates<T>& x);

  /// Updates several non-empty ranges, which no entry may couple, in few launches.
  static void relax_independent(const HostOrDevice& where, const PermutedSystem<T>& system,
                                std::span<const IntInterval> ranges, const Iterates<T>& x);

  /// Updates the rows of one colour in all blocks. It runs only on a host.
  static void relax_colour(const HostOrDevice& where, const PermutedSystem<T>& system,
                           const RowPermutation& perm, int colour, const Iterates<T>& x);

  /// Runs `sweeps` sweeps in one traversal of the bands of `perm`, on a host. Each phase lags two
  /// bands behind the previous one, so that all phases can run concurrently.
  static void wavefront(const HostOrDevice& where, const PermutedSystem<T>& system,
                        const RowPermutation& perm, const ColourSequence& sequence, Index sweeps,
                        const Iterates<T>& x);

  /// Fills `squares` for `range`, which must consist of whole slices.
  static void square_residual(const HostOrDevice& where, const PermutedSystem<T>& system,
                              const IntInterval& range, const T* x,
                              const ResidualPartials& squares);
};

}  // namespace millrace::sparse::detail

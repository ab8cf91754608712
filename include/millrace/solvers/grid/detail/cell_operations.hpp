#pragma once

/// \file
/// The operations that kernels without time tiles apply to one cell: relax it, add its term to a
/// norm, or check its input. Each is a functor with a member `at`.
///
/// Interior cells use plain loads and stores. The other cells map each neighbour through the border
/// rules. They use relaxed atomics, since an asynchronous schedule shares them between threads.

#include <millrace/solvers/detail/branch_free.hpp>
#include <millrace/solvers/detail/relaxed_access.hpp>
#include <millrace/solvers/grid/detail/right_hand_side.hpp>

namespace millrace::detail::grid {

/// Loads the cell at (z, y, x) and its neighbours.
template <bool Interior, class Work, class S>
KOKKOS_FORCEINLINE_FUNCTION typename S::Point point_at(const S& stencil, const Domain& domain,
                                                       const FieldRef& in, int z, int y, Index x) {
  using T = typename S::T;
  return stencil.template gather<Work::indexing>(z, y, x, [&](int dz, int dy, int dx) {
    if constexpr (Interior) {
      return in.row<T>(z, y)[(dz * in.strides.z) + (dy * in.strides.y) + x + dx];
    } else {
      const auto at = [](const Axis& axis, int i, int by) {
        return by == 0 ? i : axis.source(i + by);
      };
      T* const row = in.row<T>(at(domain.z, z, dz), at(domain.y, y, dy));
      return load_relaxed(row + at(domain.x, static_cast<int>(x), dx));
    }
  });
}

/// Stores a cell's value after one substep. With `Measured` it also adds up the changes.
template <bool Measured, Indexing How = Indexing::direct>
struct Relax {
  static constexpr bool reduces = Measured;
  static constexpr bool stores = true;
  static constexpr Indexing indexing = How;
  /// Whether a GPU's kernel is unrolled, which is faster to run and slower to compile.
  static constexpr bool is_unrolled = How == Indexing::direct;
  int colour;

  template <bool Interior, class S>
  KOKKOS_FORCEINLINE_FUNCTION void at(const S& stencil, const typename S::Point& point,
                                      typename S::T* out, Index /*cell*/, CellStats& stats) const {
    auto value = S::centre(point);
    // In a checked sweep, a cell of the other colour must not call the update, which could raise a
    // bounds error.
    if (How != Indexing::checked || !S::skips(point, colour)) value = stencil.next(point, colour);
    if constexpr (Interior) {
      *out = value;
    } else {
      store_relaxed(out, value);
    }
    if constexpr (Measured) {
      const double change = Kokkos::abs(static_cast<double>(value) - S::centre(point));
      stats.add(change, change);
    }
  }
};

struct SumResiduals {
  static constexpr bool reduces = true;
  static constexpr bool stores = false;
  static constexpr Indexing indexing = Indexing::direct;
  static constexpr bool is_unrolled = true;
  double scale;

  template <bool Interior, class S>
  KOKKOS_FORCEINLINE_FUNCTION void at(const S& stencil, const typename S::Point& point,
                                      typename S::T* /*out*/, Index /*cell*/,
                                      CellStats& stats) const {
    const double residual = scale * stencil.residual(point);
    stats.add(Kokkos::abs(residual), residual * residual);
  }
};

/// It also adds up the squares of what it stores, and finds the largest magnitude in the field.
template <class Stored>
struct StoreResidual {
  using Out = Stored;
  static constexpr bool sums_in_lanes = true;
  static constexpr bool reduces = true;
  static constexpr bool stores = true;
  static constexpr Indexing indexing = Indexing::direct;
  static constexpr bool is_unrolled = true;
  double scale;

  template <bool Interior, class S>
  KOKKOS_FORCEINLINE_FUNCTION void at(const S& stencil, const typename S::Point& point, Stored* out,
                                      Index /*cell*/, CellStats& stats) const {
    const double residual = scale * stencil.residual(point);
    if constexpr (S::is_compute_bound) {
      const double scaled = near_quotient(residual, stencil.update.matrix_diagonal(point));
      stats.scaled_sum += scaled * scaled;
    }
    stats.add(Kokkos::abs(S::centre(point)), residual * residual);
    *out = static_cast<Stored>(residual);
  }
};

/// Adds up the terms of any `Diagnostic`. An unchecked residual uses the faster `SumResiduals`.
template <class S>
struct SumTerms {
  static constexpr bool reduces = true;
  static constexpr bool stores = false;
  static constexpr Indexing indexing = S::is_built_in ? Indexing::direct : Indexing::checked;
  static constexpr bool is_unrolled = false;
  Terms terms;

  template <bool Interior>
  KOKKOS_FORCEINLINE_FUNCTION void at(const S& stencil, const typename S::Point& point,
                                      typename S::T* /*out*/, Index /*cell*/,
                                      CellStats& stats) const {
    if constexpr (S::is_built_in) {
      if (terms.diagnostic == Diagnostic::balance) {
        stats.add(Kokkos::abs(stencil.update.shift(point)), stencil.update.source(point));
        return;
      }
    }
    const double term = terms.scale * term_at(stencil, point);
    stats.add(Kokkos::abs(term), term * term);
  }

 private:
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double term_at(const S& stencil,
                                                           const typename S::Point& point) const {
    if (terms.diagnostic == Diagnostic::field) return S::centre(point);
    const RightHandSide<S> rhs(stencil, point, terms.unknowns);
    if constexpr (!S::is_built_in) {
      if (terms.diagnostic == Diagnostic::borders) return rhs.from_borders();
      const double residual = stencil.residual(point);
      if (terms.diagnostic == Diagnostic::residual) return residual;
      // A small diagonal would magnify the rounding of the cell's new value.
      const double rounding =
          2.0 * Kokkos::Experimental::epsilon_v<typename S::T> * Kokkos::abs(S::centre(point));
      const double term = terms.diagnostic == Diagnostic::scaled_residual
                              ? Kokkos::fdim(Kokkos::abs(residual), rounding)
                              : rhs.extrapolated();
      if (terms.diagnostic == Diagnostic::right_hand_side) return term;
      const auto diagonal = rhs.diagonal(residual);
      if (terms.diagnostic == Diagnostic::diagonal) return diagonal.least;
      return diagonal.most > 0 ? term / diagonal.most : 0;
    } else {
      if (terms.diagnostic == Diagnostic::diagonal_times_field)
        return static_cast<double>(stencil.update.matrix_diagonal(point)) * S::centre(point);
      const double term =
          terms.diagnostic == Diagnostic::scaled_residual ? stencil.residual(point) : rhs.exact();
      return terms.diagnostic == Diagnostic::right_hand_side
                 ? term
                 : term / stencil.update.matrix_diagonal(point);
    }
  }
};

template <Indexing How>
struct FindInputError {
  static constexpr bool reduces = true;
  static constexpr bool stores = false;
  static constexpr Indexing indexing = How;
  static constexpr bool is_unrolled = How == Indexing::direct;

  template <bool Interior, class S>
  KOKKOS_FORCEINLINE_FUNCTION void at(const S& stencil, const typename S::Point& point,
                                      typename S::T* /*out*/, Index cell, CellStats& stats) const {
    const InputError error =
        How == Indexing::direct ? stencil.input_error(point) : checked_error(stencil, point);
    if (error != InputError::none)
      stats.add_error((cell * CellStats::error_kinds) + static_cast<int>(error));
  }

 private:
  /// With its checks, the test may be too long to inline.
  template <class S>
  KOKKOS_FUNCTION static InputError checked_error(const S& stencil,
                                                  const typename S::Point& point) {
    return stencil.input_error(point);
  }
};

/// The value type of a launch's `out`, which is that of the field unless the work names another.
template <class S, class Work>
struct OutOf {
  using type = typename S::T;
};
template <class S, class Work>
  requires requires { typename Work::Out; }
struct OutOf<S, Work> {
  using type = typename Work::Out;
};

/// Applies `work` to the cell at (z, y, x). `out` points to that cell's row in the output.
template <bool Interior, class S, class Out, class Work>
KOKKOS_FORCEINLINE_FUNCTION void work_at(const S& stencil, const Domain& domain, const FieldRef& in,
                                         Out* out, int z, int y, Index x, const Work& work,
                                         CellStats& stats) {
  work.template at<Interior>(stencil, point_at<Interior, Work>(stencil, domain, in, z, y, x),
                             out + x, domain.linear_index(z, y, x), stats);
}

}  // namespace millrace::detail::grid

#pragma once

/// \file
/// What the kernels without time tiles do at one cell.
///
/// Deep cells use plain loads and stores. The others look up where their neighbours lie, and use
/// relaxed atomics, as under an asynchronous schedule they are shared with other threads.

#include <millrace/solvers/grid/detail/right_hand_side.hpp>

namespace millrace::detail::grid {

template <bool Deep, class Work, class S>
KOKKOS_FORCEINLINE_FUNCTION typename S::Point point_at(const S& stencil, const Domain& domain,
                                                       const Values& in, int z, int y, Index x) {
  using T = typename S::T;
  return stencil.template gather<Work::indexing>(z, y, x, [&](int dz, int dy, int dx) {
    if constexpr (Deep) {
      return in.row<T>(z, y)[(dz * in.strides.z) + (dy * in.strides.y) + x + dx];
    } else {
      const auto at = [](const Axis& axis, int i, int by) {
        return by == 0 ? i : axis.source(i + by);
      };
      T* const row = in.row<T>(at(domain.z, z, dz), at(domain.y, y, dy));
      return Kokkos::atomic_load(row + at(domain.x, static_cast<int>(x), dx));
    }
  });
}

/// Stores the next level.
template <bool Measured, Indexing How = Indexing::direct>
struct Relax {
  static constexpr bool tallies = Measured;
  static constexpr Indexing indexing = How;
  /// Whether a GPU's kernel is unrolled, which is faster to run and slower to compile.
  static constexpr bool is_unrolled = How == Indexing::direct;
  int colour;

  template <bool Deep, class S>
  KOKKOS_FORCEINLINE_FUNCTION void at(const S& stencil, const typename S::Point& point,
                                      typename S::T* out, Index /*cell*/, Tally& tally) const {
    auto value = S::centre(point);
    // A result that is discarded must not raise an error.
    if (How != Indexing::checked || !S::rests(point, colour)) value = stencil.next(point, colour);
    if constexpr (Deep) {
      *out = value;
    } else {
      Kokkos::atomic_store(out, value);
    }
    if constexpr (Measured) {
      const double change = Kokkos::abs(static_cast<double>(value) - S::centre(point));
      tally.add(change, change);
    }
  }
};

struct SumResiduals {
  static constexpr bool tallies = true;
  static constexpr Indexing indexing = Indexing::direct;
  static constexpr bool is_unrolled = true;
  double scale;

  template <bool Deep, class S>
  KOKKOS_FORCEINLINE_FUNCTION void at(const S& stencil, const typename S::Point& point,
                                      typename S::T* /*out*/, Index /*cell*/, Tally& tally) const {
    const double residual = scale * stencil.residual(point);
    tally.add(Kokkos::abs(residual), residual * residual);
  }
};

/// Any terms. A residual without checks has the leaner kernel above.
template <class S>
struct SumTerms {
  static constexpr bool tallies = true;
  static constexpr Indexing indexing = S::is_built_in ? Indexing::direct : Indexing::checked;
  static constexpr bool is_unrolled = false;
  Terms terms;

  template <bool Deep>
  KOKKOS_FORCEINLINE_FUNCTION void at(const S& stencil, const typename S::Point& point,
                                      typename S::T* /*out*/, Index /*cell*/, Tally& tally) const {
    if constexpr (S::is_built_in) {
      if (terms.probe == Probe::balance) {
        tally.add(Kokkos::abs(stencil.update.shift(point)), stencil.update.source(point));
        return;
      }
    }
    const double term = terms.scale * term_at(stencil, point);
    tally.add(Kokkos::abs(term), term * term);
  }

 private:
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double term_at(const S& stencil,
                                                           const typename S::Point& point) const {
    if (terms.probe == Probe::field) return S::centre(point);
    const RightHandSide<S> side(stencil, point, terms.unknowns);
    if constexpr (!S::is_built_in) {
      if (terms.probe == Probe::borders) return side.from_borders();
      return terms.probe == Probe::residual ? stencil.residual(point) : side.extrapolated();
    } else {
      const double term =
          terms.probe == Probe::scaled_residual ? stencil.residual(point) : side.exact();
      return terms.probe == Probe::right_hand_side ? term : term / stencil.update.diagonal(point);
    }
  }
};

struct FindFlaw {
  static constexpr bool tallies = true;
  static constexpr Indexing indexing = Indexing::checked;
  static constexpr bool is_unrolled = true;

  template <bool Deep, class S>
  KOKKOS_FORCEINLINE_FUNCTION void at(const S& stencil, const typename S::Point& point,
                                      typename S::T* /*out*/, Index cell, Tally& tally) const {
    const Flaw flaw = stencil.flaw(point);
    if (flaw != Flaw::none) tally.add_flaw((cell * Tally::flaw_kinds) + static_cast<int>(flaw));
  }
};

/// Does `work` at a cell of the row `out`.
template <bool Deep, class S, class Work>
KOKKOS_FORCEINLINE_FUNCTION void work_at(const S& stencil, const Domain& domain, const Values& in,
                                         typename S::T* out, int z, int y, Index x,
                                         const Work& work, Tally& tally) {
  work.template at<Deep>(stencil, point_at<Deep, Work>(stencil, domain, in, z, y, x), out + x,
                         domain.number_of(z, y, x), tally);
}

}  // namespace millrace::detail::grid

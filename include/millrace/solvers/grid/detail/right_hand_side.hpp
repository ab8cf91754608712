#pragma once

/// \file
/// The right-hand side b of a stencil's equations A u = b. It is the residual of a field whose
/// unknowns are zero, so it includes what the fixed borders contribute.

#include <millrace/solvers/grid/detail/stencil.hpp>

namespace millrace::detail::grid {

template <class S>
class RightHandSide {
  using Point = typename S::Point;
  using T = typename S::T;

 public:
  /// `unknowns` is as in `Terms`.
  KOKKOS_FORCEINLINE_FUNCTION RightHandSide(const S& stencil, const Point& point,
                                            const Box3D& unknowns)
      : stencil_(&stencil), point_(&point), unknowns_(&unknowns) {}

  /// Returns b for a built-in update, which accepts any values.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double exact() const { return residual_at(0); }

  /// Estimates b for a user's update, which may be undefined at zero, as when it looks values up in
  /// a table. So the update is called only on values that the field has or will have next, and two
  /// residuals are extrapolated to zero. This is exact for a linear update, and for a field of
  /// zeros.
  [[nodiscard]] KOKKOS_FUNCTION double extrapolated() const {
    const T own = S::centre(*point_);
    const double at_own = residual_at(own);
    if (own == 0) return at_own;

    const T other = farthest_from(own);
    const double step = static_cast<double>(other) - own;
    const double rise = residual_at(other) - at_own;
    double noise = 2.0 * Point::size * Kokkos::Experimental::epsilon_v<T> *
                   (Kokkos::abs(own) + Kokkos::abs(step) + Kokkos::abs(at_own));
    // Where rounding hides the slope, assume that the update is the mean of the neighbours.
    double slope = -share_of_borders();
    if (Kokkos::abs(rise) > 4 * noise) {
      // No update that converges is steeper, but one with a jump can seem so.
      slope = Kokkos::fmin(Kokkos::fmax(rise / step, -2.0), 2.0);
      noise *= 1 + Kokkos::abs(own / step);
    } else if (Kokkos::abs(slope * step) > 8 * noise) {
      slope = 0;
    }
    const double at_zero = at_own - (slope * own);
    return Kokkos::abs(at_zero) > noise ? at_zero : 0;
  }

  /// Returns what b would be if the update were the mean of the neighbours.
  [[nodiscard]] KOKKOS_FUNCTION double from_borders() const {
    double sum = 0;
    for (int slot = 0; slot < Point::size; ++slot) {
      if (!is_unknown(slot)) sum += point_->values[slot];
    }
    return sum / (Point::size - 1.0);
  }

 private:
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool is_unknown(int slot) const {
    const PerAxis<Index> index{point_->i, point_->j, point_->k};
    bool is_inside = true;
    for (int d = 0; d < S::rank; ++d) {
      is_inside = is_inside &&
                  (*unknowns_)[d].contains(static_cast<int>(index[d]) + Point::offset_of(slot, d));
    }
    return is_inside;
  }

  /// The cell's residual if all unknowns had this value.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double residual_at(T value) const {
    Point uniform = *point_;
    for (int slot = 0; slot < Point::size; ++slot) {
      uniform.values[slot] = is_unknown(slot) ? value : uniform.values[slot];
    }
    return stencil_->residual(uniform);
  }

  /// Among the cell's next value and the unknowns around it, the value farthest from `own`.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION T farthest_from(T own) const {
    const T next = stencil_->next(*point_);
    T farthest = Kokkos::isfinite(next) ? next : own;
    for (int slot = 0; slot < Point::size; ++slot) {
      const T value = point_->values[slot];
      if (is_unknown(slot) && Kokkos::abs(value - own) > Kokkos::abs(farthest - own))
        farthest = value;
    }
    return farthest;
  }

  /// The share of the neighbours that lie in a fixed border.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double share_of_borders() const {
    int count = 0;
    for (int slot = 0; slot < Point::size; ++slot) count += is_unknown(slot) ? 0 : 1;
    return count / (Point::size - 1.0);
  }

  const S* stencil_;
  const Point* point_;
  const Box3D* unknowns_;
};

}  // namespace millrace::detail::grid

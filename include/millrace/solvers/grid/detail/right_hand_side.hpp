#pragma once

/// \file
/// The right-hand side b of a stencil's equations A u = b. It is the residual of a field whose
/// unknowns are zero, so it includes what the fixed borders contribute. For a user's update, the
/// diagonal of A is estimated here too.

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
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double exact() const {
    // A CPU then skips the field. A GPU would lose more by the branch.
    KOKKOS_IF_ON_HOST((if (!touches_border()) return stencil_->update.source(*point_);))
    return residual_at(0);
  }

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
    double noise = rounding_of(own, step, at_own);
    // Where rounding hides the slope, assume that the update is the mean of the neighbours.
    double slope = -share_of_borders();
    if (Kokkos::abs(rise) > 4 * noise) {
      slope = Kokkos::fmin(Kokkos::fmax(rise / step, -steepest), double{steepest});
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

  struct Bounds {
    double least;
    double most;
  };

  /// Bounds the diagonal of a user's update, which is the slope of the cell's `residual` in its own
  /// value. Like `extrapolated`, it uses only values that the field has or will have next.
  [[nodiscard]] KOKKOS_FUNCTION Bounds diagonal(double residual) const {
    const T own = S::centre(*point_);
    const T other = farthest_from(own);
    Point moved = *point_;
    moved.values[Point::slot_of(0)] = other;
    const double at_other = stencil_->residual(moved);
    // An update such as max(own, mean) is flat on one side, where it reveals no slope.
    if (other == own || at_other == 0 || !Kokkos::isfinite(at_other)) return {0, steepest};
    const double step = Kokkos::abs(static_cast<double>(other) - own);
    const double rise = Kokkos::abs(at_other - residual);
    const double noise = rounding_of(own, step, residual);
    return {Kokkos::fmin(Kokkos::fmax(rise - noise, 0.0) / step, double{steepest}),
            Kokkos::fmin((rise + noise) / step, double{steepest})};
  }

 private:
  /// No update that converges has a steeper residual, but one with a jump can seem to.
  static constexpr double steepest = 2;

  /// Bounds the rounding error in the difference of two residuals that are `step` apart.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION static double rounding_of(T own, double step,
                                                                      double residual) {
    return 2.0 * Point::size * Kokkos::Experimental::epsilon_v<T> *
           (Kokkos::abs(own) + Kokkos::abs(step) + Kokkos::abs(residual));
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool is_unknown(int slot) const {
    const PerAxis<Index> index{point_->i, point_->j, point_->k};
    bool is_inside = true;
    for (int d = 0; d < S::rank; ++d) {
      is_inside = is_inside &&
                  (*unknowns_)[d].contains(static_cast<int>(index[d]) + Point::offset_of(slot, d));
    }
    return is_inside;
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool touches_border() const {
    const auto is_inner = [&](int d, Index i) {
      return d >= S::rank || (*unknowns_)[d].grown(-Point::radius).contains(static_cast<int>(i));
    };
    return !(is_inner(0, point_->i) && is_inner(1, point_->j) && is_inner(2, point_->k));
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

// The bodies of the loops on the levels for constant coefficients.
#pragma once

#include <millrace/solvers/grid/detail/elliptic_update.hpp>

#include "solvers/grid/multigrid/cell_loops.hpp"
#include "solvers/grid/multigrid/coarse_axis.hpp"
#include "solvers/grid/multigrid/hierarchy.hpp"

namespace millrace::detail::grid {

/// The right-hand side of a level, as its update reads it.
template <class T>
struct LevelSource {
  const T* data;
  PerAxis<Index> strides;

  KOKKOS_FORCEINLINE_FUNCTION T operator()(Index z, Index x) const {
    return data[(z * strides.z) + x];
  }
  KOKKOS_FORCEINLINE_FUNCTION T operator()(Index z, Index y, Index x) const {
    return data[(z * strides.z) + (y * strides.y) + x];
  }
};

/// The rows of a level start at multiples of this.
inline constexpr int vector_bytes = 16;

/// Returns a b + c, with one instruction if the processor has it. A compiler would choose that in
/// some loops only, and tiles would then not give the bits of plain loops.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T multiply_add(T a, T b, T c) {
#if defined(__CUDA_ARCH__) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return Kokkos::fma(a, b, c);
#else
  return (a * b) + c;
#endif
}

/// The update for a = 1, in the fewest operations.
template <class T, int Rank>
struct LevelUpdate : EllipticUpdate<T, Rank, LevelSource<T>, T, T> {
  using Cell = Point<T, Rank>;

  KOKKOS_FORCEINLINE_FUNCTION T operator()(const Cell& p) const {
    return relaxed(p, this->source(p));
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION T relaxed(const Cell& p, T rhs) const {
    const T own = beside(p, 0, 0);
    T step = multiply_add(-this->of_cell, own, this->of_source * rhs);
    MILLRACE_UNROLL
    for (int d = 0; d < Rank; ++d) {
      const T difference = multiply_add(T{-2}, own, beside(p, d, 1) + beside(p, d, -1));
      step = multiply_add(this->of_difference[d], difference, step);
    }
    return own + step;
  }

  /// The differences of neighbours come first, as they are nearly exact.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION T residual_with(const Cell& p, T rhs) const {
    const T own = beside(p, 0, 0);
    T sum = multiply_add(-this->c, own, rhs);
    MILLRACE_UNROLL
    for (int d = 0; d < Rank; ++d)
      sum = multiply_add(this->scale[d], (beside(p, d, 1) - own) + (beside(p, d, -1) - own), sum);
    return sum;
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION static T beside(const Cell& p, int d, int by) {
    return p.values[Cell::slot_of(d == 0 ? by : 0, d == 1 ? by : 0, d == 2 ? by : 0)];
  }
};

template <class T, int Rank>
using LevelStencil = Stencil<LevelUpdate<T, Rank>, Ordering::red_black, false>;

/// Where the first and the last unknown of an axis find their outer neighbours.
struct AxisEnds {
  int last;
  int before_first;
  int after_last;

  static AxisEnds of(const Axis& axis) {
    return {axis.extent - 2, axis.source(0), axis.source(axis.extent - 1)};
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool leaves(int i, int by) const {
    return by != 0 && i == (by < 0 ? 1 : last);
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int beyond(int by) const {
    return by < 0 ? before_first : after_last;
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int beside(int i, int by) const {
    return i + by + (static_cast<int>(leaves(i, by)) * (beyond(by) - i - by));
  }
};

/// A level's correction with its equations. Cells beside a border take no branch of their own.
template <class T, int Rank>
struct LevelCells {
  LevelStencil<T, Rank> stencil;
  FieldRef values;
  PerAxis<AxisEnds> ends;

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Point<T, Rank> point(int z, int y, Index x) const {
    return stencil.gather(z, y, x, [&](int dz, int dy, int dx) {
      const T* const row = values.row<T>(ends.z.beside(z, dz), ends.y.beside(y, dy));
      return choose(ends.x.leaves(static_cast<int>(x), dx), row[ends.x.beyond(dx)], row[x + dx]);
    });
  }
};

/// A cell's value after a substep without time tiles, with the same bits as in a tile.
template <class T, int Rank>
struct RelaxedValue : LevelCells<T, Rank> {
  int colour;

  KOKKOS_FORCEINLINE_FUNCTION T operator()(int z, int y, Index x) const {
    return this->stencil.next(this->point(z, y, x), colour);
  }
};

template <class T, int Rank>
struct ResidualValue : LevelCells<T, Rank> {
  KOKKOS_FORCEINLINE_FUNCTION T operator()(int z, int y, Index x) const {
    const Point<T, Rank> cell = this->point(z, y, x);
    return this->stencil.update.residual_with(cell, this->stencil.update.source(cell));
  }
};

template <class T, int Rank>
struct LevelProducts : LevelCells<T, Rank> {
  const T* direction;

  KOKKOS_FORCEINLINE_FUNCTION Totals<4> operator()(int z, int y, Index x) const {
    const Point<T, Rank> cell = this->point(z, y, x);
    return product_terms(
        LevelStencil<T, Rank>::centre(cell), direction[offset_at(this->values.strides, z, y, x)],
        this->stencil.update.source(cell), -this->stencil.update.residual_with(cell, 0));
  }
};

template <class T>
struct ScaledValue {
  FieldRef from;
  T factor;

  KOKKOS_FORCEINLINE_FUNCTION T operator()(int z, int y, Index x) const {
    return factor != 0 ? factor * from.row<T>(z, y)[x] : 0;
  }
};

/// In place of an axis, these stand for all that the grid has, and for y and x.
inline constexpr int all_axes = 3;
inline constexpr int plane_axes = 4;

/// Restricts with 4 `Terms`, or interpolates with 2, along the axis `Along`.
template <class T, int Rank, int Along, int Terms>
struct TransferredValue {
  PerAxis<const WeightedCells<T, Terms>*> tables;
  FieldRef from;

  KOKKOS_FORCEINLINE_FUNCTION T operator()(int z, int y, Index x) const {
    return sum_from<0>(from.row<T>(0, 0), {z, y, x});
  }

 private:
  template <int A>
  KOKKOS_FORCEINLINE_FUNCTION T sum_from(const T* start, const PerAxis<Index>& at) const {
    if constexpr (A == 3) {
      return *start;
    } else {
      const Index stride = A == 2 ? 1 : from.strides[A];
      if constexpr (A == Along || (Along == all_axes && (A != 1 || Rank == 3)) ||
                    (Along == plane_axes && A > 0)) {
        const WeightedCells<T, Terms>& cells = tables[A][at[A]];
        T sum = cells.weight[0] * sum_from<A + 1>(start + (cells.index[0] * stride), at);
        MILLRACE_UNROLL
        for (int n = 1; n < Terms; ++n)
          sum = multiply_add(cells.weight[n],
                             sum_from<A + 1>(start + (cells.index[n] * stride), at), sum);
        return sum;
      } else {
        return sum_from<A + 1>(start + (at[A] * stride), at);
      }
    }
  }
};

/// The sum of an array and a value.
template <class T, class Value>
struct AddedValue {
  FieldRef array;
  Value value;

  KOKKOS_FORCEINLINE_FUNCTION T operator()(int z, int y, Index x) const {
    return array.row<T>(z, y)[x] + value(z, y, x);
  }
};

/// The most substeps in a `LevelPass`.
inline constexpr int pass_substeps = 4;

/// The arguments of a `LevelPass`. All its arrays have the same strides.
template <class T, int Rank>
struct PassArgs {
  LevelStencil<T, Rank> stencil;
  Domain domain;
  int plane;
  int row;
  /// It is null for zeros.
  const T* in;
  T* out;
  /// Their number, and the colour of the first.
  int substeps;
  int colour;
  /// The array that is coarse along z only, or null. The pass goes down to it if it has `shares`.
  T* coarse;
  const Interpolation<T>* interpolation;
  const PlaneShares<T>* shares;
  /// If its field is set, a pass that goes up does this in place of writing `out`.
  Hierarchy::Addition addition;
  Tiling tiling = {};
};

}  // namespace millrace::detail::grid

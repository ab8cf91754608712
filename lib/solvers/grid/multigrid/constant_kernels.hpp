// The bodies of the loops on the levels for constant coefficients.
#pragma once

#include <millrace/solvers/grid/detail/elliptic_update.hpp>

#include "solvers/grid/multigrid/cell_loops.hpp"
#include "solvers/grid/multigrid/coarse_axis.hpp"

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

template <class T, int Rank>
struct LevelUpdate : EllipticUpdate<T, Rank, LevelSource<T>, T, T> {
  static constexpr BuiltIn built_in{.divides = false, .is_smoother = true};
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
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool leaves(Index i, int by) const {
    return by != 0 && i == (by < 0 ? 1 : last);
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int beyond(int by) const {
    return by < 0 ? before_first : after_last;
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
      const T* const row = values.row<T>(ends.z.leaves(z, dz) ? ends.z.beyond(dz) : z + dz,
                                         ends.y.leaves(y, dy) ? ends.y.beyond(dy) : y + dy);
      // A CPU vectorises a choice between two values, but not between two addresses.
      const T beside = row[x + dx];
      const T beyond = row[ends.x.beyond(dx)];
      return ends.x.leaves(x, dx) ? beyond : beside;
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
    return this->stencil.update.template residual_in<T>(this->point(z, y, x));
  }
};

/// The terms of `Hierarchy::Products`.
template <class T, int Rank>
struct LevelProducts : LevelCells<T, Rank> {
  const T* direction;

  KOKKOS_FORCEINLINE_FUNCTION Totals<4> operator()(int z, int y, Index x) const {
    const Point<T, Rank> cell = this->point(z, y, x);
    const double r = this->stencil.update.source(cell);
    const double az = r - this->stencil.update.template residual_in<T>(cell);
    const double own = LevelStencil<T, Rank>::centre(cell);
    const double p = direction[offset_at(this->values.strides, z, y, x)];
    return {{own * r, p * r, own * az, p * az}};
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

/// In place of an axis, it stands for all that the grid has.
inline constexpr int all_axes = 3;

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
      if constexpr (A == Along || (Along == all_axes && (A != 1 || Rank == 3))) {
        const WeightedCells<T, Terms>& cells = tables[A][at[A]];
        T sum = cells.weight[0] * sum_from<A + 1>(start + (cells.index[0] * stride), at);
        MILLRACE_UNROLL
        for (int n = 1; n < Terms; ++n)
          sum += cells.weight[n] * sum_from<A + 1>(start + (cells.index[n] * stride), at);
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

}  // namespace millrace::detail::grid

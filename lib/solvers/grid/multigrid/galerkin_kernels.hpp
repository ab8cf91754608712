// The bodies of the loops of a cycle on the grids with stored operators.
#pragma once

#include "solvers/grid/multigrid/galerkin_grid.hpp"

namespace millrace::detail::grid {

/// One Jacobi sweep with the weight `omega`, or the residual.
template <int Count, bool IsSweep>
struct ApplyLinks {
  LinkOperator matrix;
  const Entry* inverse;
  const double* rhs;
  const double* in;
  double* out;
  double omega;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(int z, int y, Index x) const {
    const Index cell = offset_at(matrix.strides, z, y, x);
    const double residual = rhs[cell] - matrix.apply<Count>(in, cell);
    out[cell] = IsSweep ? in[cell] + (omega * inverse[cell] * residual) : residual;
  }
};

/// The first two sweeps from zero, with the weights `first` and `second`. It computes the first for
/// each cell that it reads, and so needs the ghost cells of `inverse` and `rhs`.
template <int Count>
struct TwoSweepsFromZero {
  struct FirstSweep {
    const Entry* inverse;
    const double* rhs;
    KOKKOS_FORCEINLINE_FUNCTION double operator[](Index cell) const {
      return inverse[cell] * rhs[cell];
    }
  };

  LinkOperator matrix;
  FirstSweep unweighted;
  double* out;
  double first;
  double second;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(int z, int y, Index x) const {
    const Index cell = offset_at(matrix.strides, z, y, x);
    const double product = unweighted.inverse[cell] * matrix.apply<Count>(unweighted, cell);
    out[cell] = ((first + second) * unweighted[cell]) - (first * second * product);
  }
};

/// The terms of `Hierarchy::Products`.
template <int Count>
struct LinkProducts {
  LinkOperator matrix;
  const double* rhs;
  const double* correction;
  const double* direction;

  KOKKOS_FORCEINLINE_FUNCTION Totals<4> operator()(int z, int y, Index x) const {
    const Index cell = offset_at(matrix.strides, z, y, x);
    const double r = rhs[cell];
    const double az = matrix.apply<Count>(correction, cell);
    return {
        {correction[cell] * r, direction[cell] * r, correction[cell] * az, direction[cell] * az}};
  }
};

struct SweepFromZero {
  PerAxis<Index> strides;
  const Entry* inverse;
  const double* rhs;
  double* out;
  double omega;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(int z, int y, Index x) const {
    const Index cell = offset_at(strides, z, y, x);
    out[cell] = omega * inverse[cell] * rhs[cell];
  }
};

/// The arrays on the two sides of a `Halving`.
struct TwoGrids {
  Halving halving;
  PerAxis<Index> fine_strides;
  PerAxis<Index> coarse_strides;
  double* fine;
  double* coarse;
};

template <int Along>
struct RestrictByWeights : TwoGrids {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int z, int y, Index x) const {
    const Index place = offset_at(coarse_strides, z, y, x);
    const Index step = Along == 2 ? 1 : fine_strides[Along];
    const Index i = PerAxis<Index>{z, y, x}[Along];
    const Index cell = offset_at(fine_strides, z, y, x) + ((halving.fine_index[i] - i) * step);
    coarse[place] =
        fine[cell] + (halving.low[place] * fine[cell + step]) +
        (halving.high[place - (Along == 2 ? 1 : coarse_strides[Along])] * fine[cell - step]);
  }
};

template <int Along>
struct InterpolateByWeights : TwoGrids {
  bool adds;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(int z, int y, Index x) const {
    const Index step = Along == 2 ? 1 : coarse_strides[Along];
    const Index i = PerAxis<Index>{z, y, x}[Along];
    const int half_steps = halving.half_steps[i];
    const Index place = offset_at(coarse_strides, z, y, x) + (((half_steps / 2) - i) * step);
    const double value = half_steps % 2 != 0 ? (halving.low[place] * coarse[place]) +
                                                   (halving.high[place] * coarse[place + step])
                                             : coarse[place];
    double& cell = fine[offset_at(fine_strides, z, y, x)];
    cell = adds ? cell + value : value;
  }
};

}  // namespace millrace::detail::grid

// The bodies of the loops of a cycle on the grids with stored operators.
#pragma once

#include "solvers/grid/multigrid/galerkin/galerkin_grid.hpp"

namespace millrace::detail::grid {

/// One Jacobi sweep with the weight `omega`, or the residual.
template <int Count, bool IsSweep>
struct ApplyLinks {
  LinkOperator matrix;
  const HalfDouble* inverse;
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

template <int Count>
struct LinkProducts {
  LinkOperator matrix;
  const double* rhs;
  const double* correction;
  const double* direction;

  KOKKOS_FORCEINLINE_FUNCTION Totals<4> operator()(int z, int y, Index x) const {
    const Index cell = offset_at(matrix.strides, z, y, x);
    return product_terms(correction[cell], direction[cell], rhs[cell],
                         matrix.apply<Count>(correction, cell));
  }
};

struct SweepFromZero {
  PerAxis<Index> strides;
  const HalfDouble* inverse;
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
    coarse[place] = restricted(fine[cell - step], fine[cell], fine[cell + step],
                               halving.around(place, Along == 2 ? 1 : coarse_strides[Along]));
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
    const double value =
        half_steps % 2 != 0 ? halving.interpolated(coarse, place, step) : coarse[place];
    double& cell = fine[offset_at(fine_strides, z, y, x)];
    cell = adds ? cell + value : value;
  }
};

}  // namespace millrace::detail::grid

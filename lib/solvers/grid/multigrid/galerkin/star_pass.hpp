// Time tiles for the finest grid with a stored operator, which is a star.
//
// A pass does all the work of a cycle's way down or up on that grid, and reads the operator from
// memory only once. Its *stages* each apply the operator. A tile moves along z, and each stage lags
// one plane behind the last. The arrays get the bits of the plain loops.
#pragma once

#include "solvers/grid/multigrid/galerkin/galerkin_kernels.hpp"

namespace millrace::detail::grid {

/// The sweeps in a pass.
inline constexpr int star_sweeps = 2;
/// The stages of a pass. Going down, the first sweep starts from zero and needs none, and the last
/// stage is the residual. Going up, the last stage finds `Hierarchy::Products`.
constexpr int star_stages(bool goes_down) { return goes_down ? star_sweeps : star_sweeps + 1; }

struct StarPass {
  bool goes_down;
  Domain domain;
  LinkOperator matrix;
  const HalfDouble* inverse;
  const double* rhs;
  double omegas[star_sweeps];  // NOLINT(modernize-avoid-c-arrays): device code reads it.
  /// Going down, the pass writes the smoothed values to `correction`, and the residual to `spare`.
  /// Going up, it smooths from `correction` to `spare`.
  double* correction;
  double* spare;
  /// If this array of the next grid is set, `halving` must be along z. Going down, the pass then
  /// restricts the residual in place of storing it. Going up, it first adds the interpolation.
  double* coarse = nullptr;
  Halving halving = {};
  /// If the search direction is set, a pass that goes up stores the products of each tile.
  const double* direction = nullptr;
  Totals<4>* products = nullptr;
  Tiling tiling = {};

  /// The planes whose last stage a tile computes. Restriction reads one more on each side.
  [[nodiscard]] KOKKOS_FUNCTION IntInterval last_stage_planes(IntInterval own) const {
    return own.grown(goes_down && coarse != nullptr ? 1 : 0);
  }
};

/// The index whose cell stands for index `i`. Beyond a border that is not periodic, it is a ghost
/// cell, where all arrays are zero.
KOKKOS_FORCEINLINE_FUNCTION int stored_index(const Axis& axis, int i) {
  const int count = axis.extent - 2;
  if (axis.wraps()) return i < 1 ? i + count : i - (i > count ? count : 0);
  return Kokkos::clamp(i, 0, axis.extent - 1);
}

/// Whether the grid is so large that passes gain, and so thick that their tiles are mostly full.
bool suits_star_passes(const FineGrid& fine);
/// The room that `StarPass::products` needs. On average, even the smallest tiles have more cells.
inline Index most_star_tiles(const Domain& domain) { return domain.unknown_count() / 64; }

/// Chooses the tiling and runs the pass. Returns the number of tiles.
int run_star_pass(const HostOrDevice& where, RingMemory& memory, StarPass pass);

}  // namespace millrace::detail::grid

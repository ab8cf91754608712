// Asynchronous tiled sweeps, in which each tile runs several sweeps per read of its entries.
#pragma once

#include "solvers/sparse/setup/tile_dependencies.hpp"
#include "solvers/sparse/sweeps/block_sweeps.hpp"

namespace millrace::sparse::detail {

/// Returns the bytes of shared memory that a GPU has for one tile.
Index device_tile_bytes();

/// In a *visit*, a tile computes its residual r, sweeps on its own part of A e = r from e = 0, and
/// adds `boost` times e to x. These sweeps run in float, on entries that are packed to low
/// precision. The residual of the next visit corrects their error.
template <class T>
struct TileSweeps {
  BlockSweeps<T> blocks;
  const std::uint32_t* packed;
  bool is_jacobi;
  /// The magnitude of x. Dividing by it keeps e within the range of a float.
  T unit;
  T boost;

  /// Visits every tile `passes` times.
  void launch(const HostOrDevice& where, const TileDependencies& dependencies, Index passes) const;
};

}  // namespace millrace::sparse::detail

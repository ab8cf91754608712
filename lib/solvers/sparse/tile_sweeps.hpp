#pragma once

#include "solvers/sparse/blocks.hpp"
#include "solvers/sparse/turns.hpp"

namespace millrace::sparse::detail {

/// The fast memory that a GPU has for a tile.
Index device_tile_bytes();

/// In a visit, a tile computes its residual r, takes the stages of `blocks` on its own part of
/// A e = r from zero, and adds `boost` times e to x. These stages run in float, on entries that are
/// packed into fast memory; the next visit's residual mends their error.
template <class T>
struct TileSweeps {
  BlockSweeps<T> blocks;
  const std::uint32_t* packed;
  bool is_jacobi;
  /// About the size of x.
  T unit;
  T boost;

  /// Visits every tile `passes` times.
  void launch(const Site& where, const Turns& dependencies, Index passes) const;
};

}  // namespace millrace::sparse::detail

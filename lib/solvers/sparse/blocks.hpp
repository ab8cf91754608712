#pragma once

/// \file
/// The kernels in which a GPU's team, or a host's thread, takes a block through several stages.
/// Blocks do not wait for each other, and share x through relaxed atomic accesses.

#include "solvers/sparse/system.hpp"

namespace millrace::sparse::detail {

/// The fast memory for a tile: a team's scratch, or a share of a core's cache.
Index tile_bytes(const Site& site);

template <class T>
struct BlockKernels {
  System<T> system;
  const int* starts;
  int blocks;
  Course course;
  T* x;

  /// Takes `count` stages from `first` on, in place. That is exact for one stage, or one block.
  void in_place(const Site& site, Index first, Index count) const;

  /// Each tile computes its residual r, takes `sweeps` on its own part of A e = r from zero, and
  /// adds e to x. The sweeps run in float, on `packed`; the next residual mends their error.
  /// `unit` is about the size of x.
  void in_tiles(const Site& site, const std::uint32_t* packed, bool is_jacobi, T unit,
                int sweeps) const;
};

}  // namespace millrace::sparse::detail

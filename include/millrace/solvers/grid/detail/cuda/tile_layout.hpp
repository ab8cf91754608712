#pragma once

/// \file
/// The tuned sizes of CUDA time tiles, for each rank, radius and shape of stencil.

#include <Kokkos_Macros.hpp>

namespace millrace::detail::grid {

/// How a block of CUDA threads holds a plane of its tile.
struct TileLayout {
  /// The most substeps in one launch. It is zero if there is no tuned kernel.
  int substeps = 0;
  /// The cells of one thread along x and y. Each is at least the radius, and even for red-black.
  int columns = 1;
  int rows = 1;
  /// A warp spans x, and up to this many warps are stacked along y.
  int warps = 1;
  /// How many blocks shall fit on a multiprocessor, which bounds the registers of a thread.
  int blocks = 1;
  /// The number of planes whose loads are in flight, plus one.
  int stages = 4;
  /// Each substep depends on the one before. With 2 chains, the later half of the substeps lags by
  /// one more plane, which doubles a thread's instruction-level parallelism. Red-black needs 1.
  int chains = 1;
};

// A thread keeps twice the radius in planes for each substep. These layouts fill its registers, and
// were the fastest of those tried on Hopper.

template <class S>
KOKKOS_FUNCTION constexpr TileLayout layout_1d() {
  if (S::radius_x > 8) return {};
  return {.substeps = S::radius_x > 2 ? 4 : 24 / S::radius_x,
          .columns = S::has_colours ? 10 : 9,
          .blocks = 16,
          .stages = 2};
}

template <class S>
KOKKOS_FUNCTION constexpr TileLayout layout_2d() {
  constexpr int radius = S::radius_x;
  if (S::has_colours || S::is_compute_bound)
    return {.substeps = S::is_compute_bound ? 4 : 8, .columns = 2, .blocks = 16};
  if (S::is_box) {
    if (radius > 2) return {};
    return {.substeps = radius == 1 ? 6 : 2, .columns = 2 + radius, .blocks = 8};
  }
  if (radius > 4) return {};
  if (radius > 2) return {.substeps = 2, .columns = 4, .blocks = 8};
  if (radius == 2) return {.substeps = 4, .columns = 3, .blocks = 12};
  if (sizeof(typename S::T) == 4) return {.substeps = 12, .columns = 3, .blocks = 16, .chains = 2};
  return {.substeps = 8, .columns = 3, .blocks = 12, .chains = 2};
}

template <class S>
KOKKOS_FUNCTION constexpr TileLayout layout_3d() {
  if (S::radius_x > (S::is_box ? 1 : 2)) return {};
  if (S::is_box) return {.substeps = 2, .columns = 2, .rows = 2, .warps = 8};
  if (S::has_colours || S::is_compute_bound)
    return {.substeps = S::is_compute_bound ? 2 : 4, .columns = 2, .rows = 2, .warps = 16};
  return {.substeps = 4 / S::radius_x,
          .columns = 2,
          .rows = 4,
          .warps = 8,
          .blocks = sizeof(typename S::T) == 4 ? 2 : 1};
}

template <class S>
KOKKOS_FUNCTION constexpr TileLayout tile_layout_for() {
  if (S::rank == 1) return layout_1d<S>();
  return S::rank == 2 ? layout_2d<S>() : layout_3d<S>();
}

}  // namespace millrace::detail::grid

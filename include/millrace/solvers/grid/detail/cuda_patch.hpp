#pragma once

#include <Kokkos_Macros.hpp>

namespace millrace::detail::grid {

/// How a block of CUDA threads holds a plane of its tile.
struct Patch {
  /// The most levels in a pass. Zero if arithmetic binds, so that tiles would gain nothing.
  int levels = 0;
  /// The cells of a thread. Each is at least the radius, and even for red-black.
  int columns = 1;
  int rows = 1;
  /// A warp spans x, and warps are stacked along y.
  int warps = 1;
  /// How many blocks shall fit on a multiprocessor, which bounds the registers of a thread.
  int blocks = 1;
  /// The planes that are on their way from memory, plus one.
  int stages = 4;
};

/// A thread keeps twice the radius in planes for each level. These fill its registers without
/// spilling; docs/performance.md says what they gain.
template <class S>
KOKKOS_FUNCTION constexpr Patch patch_for() {
#ifdef MILLRACE_PATCH
  return MILLRACE_PATCH;
#endif
  constexpr int radius = S::reach_x;
  constexpr int even = S::has_colours ? 2 : 1;
  if (S::rank == 1) {
    return radius > 8
               ? Patch{}
               : Patch{.levels = radius > 2 ? 4 : 16, .columns = 8, .blocks = 16, .stages = 2};
  }
  if (S::rank == 2) {
    if (radius == 1) return {.levels = S::is_box ? 4 : 8, .columns = 4, .blocks = 8};
    if (radius == 2)
      return {.levels = S::is_box ? 2 : 4, .columns = S::is_box ? 2 : 4, .blocks = 8};
    return radius <= 4 && !S::is_box ? Patch{.levels = 2, .columns = 4, .blocks = 8} : Patch{};
  }
  if (radius == 1 && !S::is_box) return {.levels = 4, .columns = 2, .rows = 4, .warps = 8};
  if (radius == 1) return {.levels = 2, .columns = 2, .rows = 2 * even / even, .warps = 8};
  if (radius == 2 && !S::is_box) return {.levels = 2, .columns = 2, .rows = 4, .warps = 8};
  return {};
}

}  // namespace millrace::detail::grid

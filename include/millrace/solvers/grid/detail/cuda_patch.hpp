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
  if constexpr (requires { decltype(S::update)::patch(); })
    return decltype(S::update)::patch();  // TUNE
  constexpr int radius = S::reach_x;

  if (S::rank == 1) {
    return radius > 8
               ? Patch{}
               : Patch{.levels = radius > 2 ? 4 : 16, .columns = 8, .blocks = 16, .stages = 2};
  }
  if (S::rank == 2) {
    if (radius == 1) {
      if (S::has_colours) return {.levels = 8, .columns = 2, .blocks = 16};
      return {.levels = S::is_box ? 6 : 8, .columns = 3, .blocks = S::is_box ? 8 : 12};
    }
    if (radius == 2)
      return {.levels = S::is_box ? 2 : 4, .columns = S::is_box ? 2 : 4, .blocks = 8};
    return radius <= 4 && !S::is_box ? Patch{.levels = 2, .columns = 4, .blocks = 8} : Patch{};
  }
  if (S::has_colours) return {.levels = 4, .columns = 2, .rows = 2, .warps = 16};
  if (radius == 1 && !S::is_box) return {.levels = 4, .columns = 2, .rows = 4, .warps = 8};
  if (radius == 1) return {.levels = 2, .columns = 2, .rows = 2, .warps = 8};
  if (radius == 2 && !S::is_box) return {.levels = 2, .columns = 2, .rows = 4, .warps = 8};
  return {};
}

}  // namespace millrace::detail::grid

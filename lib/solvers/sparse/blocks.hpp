#pragma once

#include "solvers/sparse/system.hpp"
#include "solvers/sparse/teams.hpp"

namespace millrace::sparse::detail {

/// Sweeps in which a GPU's team, or a host's thread, takes a block through several stages in place.
/// Blocks do not wait for each other, and share x through relaxed atomic accesses. That is exact
/// for one stage, or for one block.
template <class T>
struct BlockSweeps {
  System<T> system;
  const int* starts;
  int blocks;
  Course course;
  T* x;
  /// Each block takes `stages` of the course, from `first_stage` on.
  Index first_stage;
  Index stages;

  void launch(const Site& site) const;

  [[nodiscard]] KOKKOS_FUNCTION Span segments(int block, int colour, int colours = 1) const {
    const int* start = starts + (Index{block} * course.colours) + colour;
    return {start[0], start[colours]};
  }

  /// Calls `take` with the segment of each stage.
  template <class Take>
  KOKKOS_FORCEINLINE_FUNCTION void each_stage(int block, const Take& take) const {
    for (Index left = stages, stage = first_stage; left > 0; --left) {
      take(segments(block, course.colour(stage)));
      if (++stage == course.stages()) stage = 0;
    }
  }

  template <class Team>
  KOKKOS_FUNCTION void run(const Team& team, int block, void* /*scratch*/ = nullptr) const {
    each_stage(block, [&](const Span& span) {
      share_slices(team, span, [&](int slice) {
        system.relax(
            team, slice, span, [&](int at) { return load_shared(x + at); },
            [&](int at, T value) { store_shared(x + at, value); });
      });
    });
  }
};

}  // namespace millrace::sparse::detail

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

  void launch(const Site& where) const {
    over_teams(where, "millrace::sweep_blocks", blocks, *this);
  }

  [[nodiscard]] KOKKOS_FUNCTION IntInterval segments(int block, int colour, int colours = 1) const {
    const int* start = starts + (Index{block} * course.colours) + colour;
    return {start[0], start[colours]};
  }

  /// Calls `take` with the colour of each stage.
  template <class Take>
  KOKKOS_FORCEINLINE_FUNCTION void each_stage(const Take& take) const {
    unsigned phase = first_stage;
    MILLRACE_ROLLED
    for (Index left = stages; left > 0; --left) {
      take(course.colour(phase));
      if (++phase == course.stages()) phase = 0;
    }
  }

  template <class Member>
  KOKKOS_FUNCTION void run(const Member& member, int block, void* /*scratch*/ = nullptr) const {
    each_stage([&](int colour) {
      const IntInterval range = segments(block, colour);
      share_slices(member, range, [&](int slice) {
        system.relax(
            member, slice, range, [&](int at) { return load_shared(x + at); },
            [&](int at, T value) { store_shared(x + at, value); });
      });
    });
  }
};

}  // namespace millrace::sparse::detail

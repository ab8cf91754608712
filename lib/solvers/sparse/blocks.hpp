// In-place sweeps in which one GPU team, or one host thread, updates each block of rows.
#pragma once

#include "solvers/sparse/system.hpp"
#include "solvers/sparse/teams.hpp"

namespace millrace::sparse::detail {

/// A team runs several phases, each one colour of one sweep, on its block. Blocks do not wait for
/// each other, and share x through relaxed atomics. That is exact for one phase, or for one block.
template <class T>
struct BlockSweeps {
  System<T> system;
  const int* starts;
  int blocks;
  Course course;
  T* x;
  /// Each block runs `phases` phases of the colour sequence, starting at `first_phase`.
  Index first_stage;
  Index stages;

  void launch(const Site& where) const {
    over_teams(where, "millrace::sweep_blocks", blocks, *this);
  }

  [[nodiscard]] KOKKOS_FUNCTION IntInterval segments(int block, int colour, int colours = 1) const {
    const int* start = starts + (Index{block} * course.colours) + colour;
    return {start[0], start[colours]};
  }

  /// Calls `take` with the colour of each phase.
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

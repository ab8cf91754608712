// In-place sweeps in which one GPU team, or one host thread, updates each block of rows.
#pragma once

#include "solvers/sparse/sweeps/permuted_system.hpp"
#include "solvers/sparse/sweeps/team_loops.hpp"

namespace millrace::sparse::detail {

/// A team runs several phases, each one colour of one sweep, on its block. Blocks do not wait for
/// each other, and share x through relaxed atomics. That is exact for one phase, or for one block.
template <class T>
struct BlockSweeps {
  PermutedSystem<T> system;
  const int* starts;
  int blocks;
  ColourSequence sequence;
  T* x;
  /// Each block runs `phases` phases of the colour sequence, starting at `first_phase`.
  Index first_phase;
  Index phases;

  void launch(const HostOrDevice& where) const {
    launch_teams(where, "millrace::sweep_blocks", blocks, *this);
  }

  [[nodiscard]] KOKKOS_FUNCTION IntInterval segments(int block, int colour, int colours = 1) const {
    const int* start = starts + (Index{block} * sequence.colours) + colour;
    return {start[0], start[colours]};
  }

  /// Calls `take` with the colour of each phase.
  template <class Take>
  KOKKOS_FORCEINLINE_FUNCTION void each_phase(const Take& take) const {
    unsigned phase = first_phase;
    MILLRACE_ROLLED
    for (Index left = phases; left > 0; --left) {
      take(sequence.colour(phase));
      if (++phase == sequence.phases()) phase = 0;
    }
  }

  template <class Member>
  KOKKOS_FUNCTION void run(const Member& member, int block, void* /*scratch*/ = nullptr) const {
    each_phase([&](int colour) {
      const IntInterval range = segments(block, colour);
      for_each_slice(member, range, [&](int slice) {
        system.relax(
            member, slice, range, [&](int at) { return load_relaxed(x + at); },
            [&](int at, T value) { store_relaxed(x + at, value); });
      });
    });
  }
};

}  // namespace millrace::sparse::detail

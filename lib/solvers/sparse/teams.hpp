#pragma once

/// \file
/// What lets one kernel run on a GPU's team, and on a host's thread that is `Alone`.

#include "solvers/sparse/slice.hpp"

namespace millrace::sparse::detail {

/// Shares the slices of `span` among the team, and waits for all.
template <class Team, class Body>
KOKKOS_FORCEINLINE_FUNCTION void share_slices(const Team& team, const Span& span,
                                              const Body& body) {
  if (span.empty()) return;
  if constexpr (std::same_as<Team, Alone>) {
    for (int slice = span.first_slice(); slice < span.end_slice(); ++slice) body(slice);
  } else {
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, span.first_slice(), span.end_slice()), body);
    team.team_barrier();
  }
}

/// The same for single indices.
template <class Team, class Body>
KOKKOS_FORCEINLINE_FUNCTION void share_indices(const Team& team, int begin, int end,
                                               const Body& body) {
  if constexpr (std::same_as<Team, Alone>) {
    for (int i = begin; i < end; ++i) body(i);
  } else {
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, begin, end), body);
    team.team_barrier();
  }
}

inline constexpr int team_warps = 8;
inline constexpr int scratch_alignment = 16;

template <class Kernel, class Space>
struct OverTeams {
  Kernel kernel;

  KOKKOS_FUNCTION void operator()(
      const typename Kokkos::TeamPolicy<Space>::member_type& team) const {
    constexpr bool on_host = std::same_as<Space, Host>;
    void* scratch = team.team_scratch(on_host ? 1 : 0).get_shmem_aligned(0, scratch_alignment);
    if constexpr (on_host) {
      kernel.run(Alone{}, team.league_rank(), scratch);
    } else {
      kernel.run(team, team.league_rank(), scratch);
    }
  }
};

/// Calls `kernel.run(team, number, scratch)` for `count` numbers.
template <class Kernel>
void over_teams(const Site& site, const char* label, int count, const Kernel& kernel,
                Index scratch_bytes = 0) {
  site.visit([&]<class Space>(const Space& space) {
    const auto scratch = Kokkos::PerTeam(scratch_bytes + scratch_alignment);
    const OverTeams<Kernel, Space> body{kernel};
    if constexpr (std::same_as<Space, Host>) {
      Kokkos::TeamPolicy<Space, Kokkos::Schedule<Kokkos::Dynamic>> policy(space, count, 1);
      Kokkos::parallel_for(label, policy.set_chunk_size(1).set_scratch_size(1, scratch), body);
    } else {
      // So many teams fill a multiprocessor's shared memory.
      using Bounds = Kokkos::LaunchBounds<team_warps * lanes, 5>;
      Kokkos::TeamPolicy<Space, Bounds> policy(space, count, team_warps, lanes);
      Kokkos::parallel_for(label, policy.set_scratch_size(0, scratch), body);
    }
  });
}

}  // namespace millrace::sparse::detail

#pragma once

/// \file
/// What lets one kernel run on a GPU's team, and on a host's thread that is `Alone`.

#include "solvers/sparse/slice.hpp"

namespace millrace::sparse::detail {

inline constexpr int team_warps = 8;
inline constexpr int team_threads = team_warps * lanes;
inline constexpr int scratch_alignment = 16;

KOKKOS_INLINE_FUNCTION int thread_of(const Lane& who) {
  return (who.team.team_rank() * lanes) + who.number;
}

/// Shares the slices of `span` among the team, and waits for all.
template <class Who, class Body>
KOKKOS_FORCEINLINE_FUNCTION void share_slices(const Who& who, const Span& span, const Body& body) {
  if (span.empty()) return;
  if constexpr (std::same_as<Who, Alone>) {
    for (int slice = span.first_slice(); slice < span.end_slice(); ++slice) body(slice);
  } else {
    MILLRACE_ROLLED
    for (int slice = span.first_slice() + who.team.team_rank(); slice < span.end_slice();
         slice += team_warps)
      body(slice);
    who.team.team_barrier();
  }
}

/// The same for single indices.
template <class Who, class Body>
KOKKOS_FORCEINLINE_FUNCTION void share_indices(const Who& who, int begin, int end,
                                               const Body& body) {
  if constexpr (std::same_as<Who, Alone>) {
    for (int i = begin; i < end; ++i) body(i);
  } else {
    MILLRACE_ROLLED
    for (int i = begin + thread_of(who); i < end; i += team_threads) body(i);
    who.team.team_barrier();
  }
}

/// `store(i, load(i))` for each index of `span`, with several loads of a lane under way at once. It
/// does not wait.
template <class Who, class Load, class Store>
KOKKOS_FORCEINLINE_FUNCTION void share_in_batches(const Who& who, const Span& span,
                                                  const Load& load, const Store& store) {
  if constexpr (std::same_as<Who, Alone>) {
    for (int i = span.begin; i < span.end; ++i) store(i, load(i));
  } else {
    constexpr int batch = 5;
    constexpr int threads = team_threads;
    MILLRACE_ROLLED
    for (int first = span.begin + thread_of(who); first < span.end; first += batch * threads) {
      Kokkos::Array<decltype(load(0)), batch> values;
      for (int k = 0; k < batch; ++k)
        values[k] = load(first + (k * threads) < span.end ? first + (k * threads) : first);
      for (int k = 0; k < batch; ++k) {
        if (first + (k * threads) < span.end) store(first + (k * threads), values[k]);
      }
    }
  }
}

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
#ifdef __CUDA_ARCH__
      // Kokkos hides which memory it is, and every access would take a 64-bit address.
      extern __shared__ char shared[];
      scratch = shared + static_cast<int>(static_cast<char*>(scratch) - shared);
#endif
      kernel.run(Lane(team), team.league_rank(), scratch);
    }
  }
};

/// Calls `kernel.run(who, number, scratch)` for `count` numbers.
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
      // With fewer registers than four teams get, the kernels spill.
      using Bounds = Kokkos::LaunchBounds<team_threads, 4>;
      Kokkos::TeamPolicy<Space, Bounds> policy(space, count, team_warps, lanes);
      Kokkos::parallel_for(label, policy.set_scratch_size(0, scratch), body);
    }
  });
}

}  // namespace millrace::sparse::detail

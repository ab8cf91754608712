#pragma once

/// \file
/// What lets one kernel run on a GPU's team, and on a host's thread that is `Alone`.

#include "solvers/sparse/slice.hpp"

namespace millrace::sparse::detail {

inline constexpr int team_warps = 8;
inline constexpr int team_threads = team_warps * lanes;
inline constexpr int scratch_alignment = 16;

KOKKOS_INLINE_FUNCTION int thread_of(const Lane& member) {
  return (member.team.team_rank() * lanes) + member.number;
}

/// Shares the slices of `span` among the team, and waits for all.
template <class Member, class Body>
KOKKOS_FORCEINLINE_FUNCTION void share_slices(const Member& member, const IntInterval& range,
                                              const Body& body) {
  if (range.empty()) return;
  if constexpr (std::same_as<Member, Alone>) {
    for (int slice = first_slice(range); slice < end_slice(range); ++slice) body(slice);
  } else {
    MILLRACE_ROLLED
    for (int slice = first_slice(range) + member.team.team_rank(); slice < end_slice(range);
         slice += team_warps)
      body(slice);
    member.team.team_barrier();
  }
}

/// The same for single indices.
template <class Member, class Body>
KOKKOS_FORCEINLINE_FUNCTION void share_indices(const Member& member, int begin, int end,
                                               const Body& body) {
  if constexpr (std::same_as<Member, Alone>) {
    for (int i = begin; i < end; ++i) body(i);
  } else {
    MILLRACE_ROLLED
    for (int i = begin + thread_of(member); i < end; i += team_threads) body(i);
    member.team.team_barrier();
  }
}

/// `store(i, load(i))` for each index of `span`, with several loads of a lane under way at once. It
/// does not wait.
template <class Member, class Load, class Store>
KOKKOS_FORCEINLINE_FUNCTION void share_in_batches(const Member& member, const IntInterval& range,
                                                  const Load& load, const Store& store) {
  if constexpr (std::same_as<Member, Alone>) {
    for (int i = range.begin; i < range.end; ++i) store(i, load(i));
  } else {
    constexpr int batch = 5;
    constexpr int threads = team_threads;
    MILLRACE_ROLLED
    for (int first = range.begin + thread_of(member); first < range.end; first += batch * threads) {
      Kokkos::Array<decltype(load(0)), batch> values;
      for (int k = 0; k < batch; ++k)
        values[k] = load(first + (k * threads) < range.end ? first + (k * threads) : first);
      for (int k = 0; k < batch; ++k) {
        if (first + (k * threads) < range.end) store(first + (k * threads), values[k]);
      }
    }
  }
}

template <class Kernel, class Space>
struct TeamKernel {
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
void over_teams(const Site& where, const char* label, int count, const Kernel& kernel,
                Index scratch_bytes = 0) {
  where.visit([&]<class Space>(const Space& space) {
    const auto scratch = Kokkos::PerTeam(scratch_bytes + scratch_alignment);
    const TeamKernel<Kernel, Space> body{kernel};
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

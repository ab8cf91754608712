// Team-level loops that let one kernel run on a GPU team or on a single host thread.
#pragma once

#include "solvers/sparse/sweeps/sliced_ell.hpp"

namespace millrace::sparse::detail {

inline constexpr int team_warps = 8;
inline constexpr int team_threads = team_warps * lanes;
inline constexpr int scratch_alignment = 16;

KOKKOS_INLINE_FUNCTION int thread_of(const TeamMember& member) {
  return (member.team.team_rank() * lanes) + member.number;
}

/// Distributes the slices of `range` over the team's warps, and ends with a team barrier.
template <class Member, class Body>
KOKKOS_FORCEINLINE_FUNCTION void for_each_slice(const Member& member, const IntInterval& range,
                                                const Body& body) {
  if (range.empty()) return;
  if constexpr (std::same_as<Member, SerialMember>) {
    for (int slice = first_slice(range); slice < end_slice(range); ++slice) body(slice);
  } else {
    MILLRACE_ROLLED
    for (int slice = first_slice(range) + member.team.team_rank(); slice < end_slice(range);
         slice += team_warps)
      body(slice);
    member.team.team_barrier();
  }
}

/// Distributes indices over the team's threads, and ends with a team barrier.
template <class Member, class Body>
KOKKOS_FORCEINLINE_FUNCTION void for_each_index(const Member& member, int begin, int end,
                                                const Body& body) {
  if constexpr (std::same_as<Member, SerialMember>) {
    for (int i = begin; i < end; ++i) body(i);
  } else {
    MILLRACE_ROLLED
    for (int i = begin + thread_of(member); i < end; i += team_threads) body(i);
    member.team.team_barrier();
  }
}

/// Calls `store(i, load(i))` over `range`, with several loads in flight. It has no barrier.
template <class Member, class Load, class Store>
KOKKOS_FORCEINLINE_FUNCTION void copy_in_batches(const Member& member, const IntInterval& range,
                                                 const Load& load, const Store& store) {
  if constexpr (std::same_as<Member, SerialMember>) {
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
    constexpr bool on_host = std::same_as<Space, HostExec>;
    void* scratch = team.team_scratch(on_host ? 1 : 0).get_shmem_aligned(0, scratch_alignment);
    if constexpr (on_host) {
      kernel.run(SerialMember{}, team.league_rank(), scratch);
    } else {
#ifdef __CUDA_ARCH__
      // Tell nvcc that this is shared memory. Otherwise each access would use a 64-bit address.
      extern __shared__ char shared[];
      scratch = shared + static_cast<int>(static_cast<char*>(scratch) - shared);
#endif
      kernel.run(TeamMember(team), team.league_rank(), scratch);
    }
  }
};

/// Launches `count` teams, each of which calls `kernel.run(member, league_rank, scratch)`.
template <class Kernel>
void launch_teams(const HostOrDevice& where, const char* label, int count, const Kernel& kernel,
                  Index scratch_bytes = 0) {
  where.visit([&]<class Space>(const Space& space) {
    const auto scratch = Kokkos::PerTeam(scratch_bytes + scratch_alignment);
    const TeamKernel<Kernel, Space> body{kernel};
    if constexpr (std::same_as<Space, HostExec>) {
      Kokkos::TeamPolicy<Space, Kokkos::Schedule<Kokkos::Dynamic>> policy(space, count, 1);
      Kokkos::parallel_for(label, policy.set_chunk_size(1).set_scratch_size(1, scratch), body);
    } else {
      // Allow for four teams on a multiprocessor. With more, the kernels would spill registers.
      using Bounds = Kokkos::LaunchBounds<team_threads, 4>;
      Kokkos::TeamPolicy<Space, Bounds> policy(space, count, team_warps, lanes);
      Kokkos::parallel_for(label, policy.set_scratch_size(0, scratch), body);
    }
  });
}

}  // namespace millrace::sparse::detail

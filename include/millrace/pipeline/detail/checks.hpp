#pragma once

/// \file
/// How a window learns whether to check its indices, and what it does about a bad one.
///
/// A flag in the window would be tested at every access, which keeps loops from being vectorised.
/// So the answer lives outside the window, where `InPlace` makes it a constant for the optimiser.
/// The checked path is right everywhere, so code that the optimiser does not reach is only slower.

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <millrace/pipeline/detail/host_fault.hpp>

namespace millrace::detail {

// NOLINTNEXTLINE(performance-enum-size): wider than a char, so that no other store can alias it.
enum class Indexing : std::uint32_t {
  checked,
  direct,
  /// Direct, for offsets that fit in an int. A GPU needs four instructions for a wider product.
  narrow,
  /// Goes to any index, and notes without a branch whether that was outside.
  watched,
};

inline thread_local constinit Indexing host_indexing = Indexing::checked;
/// What the watched accesses of this thread have noted.
inline thread_local constinit Strayed host_strayed = {};
/// The tags of the write-only windows that the watched iteration has assigned to.
inline thread_local constinit Assigned host_assigned = {};

/// The innermost index of a watched iteration, and one that stands for it in checks: where no
/// window has an edge nearby, all iterations of a stretch are inside or outside alike.
enum class Turn : int {};
inline thread_local constinit Turn host_turn = {};
inline thread_local constinit Turn host_proxy = {};

[[gnu::always_inline]] inline void note_assignment(Assigned tag) {
  if (host_indexing != Indexing::watched) return;
  host_assigned =
      Assigned{static_cast<std::uint32_t>(host_assigned) | static_cast<std::uint32_t>(tag)};
}

#ifdef __CUDACC__
// Device code has nothing like thread-local storage. This stays `checked`, but the compiler cannot
// know, since a host may write to constant memory. `assume_unchecked` has it assume another
// value, and so take another path, which is just as right for whole arrays.
[[maybe_unused]] static __constant__ Indexing device_indexing = Indexing::checked;
/// No kernel that runs is watched, so only the optimiser ever sees this change.
[[maybe_unused]] static __device__ Strayed device_strayed;
#endif

/// What the watched accesses have noted.
KOKKOS_FORCEINLINE_FUNCTION Strayed& watch_notes() {
#ifdef __CUDA_ARCH__
  return device_strayed;
#else
  return host_strayed;
#endif
}

/// Notes whether an index is outside a window, where one of its distances from the two ends is
/// negative. Narrow words fill more lanes.
KOKKOS_FORCEINLINE_FUNCTION void note_index(std::uint32_t index, std::uint32_t first,
                                            std::uint32_t count) {
  watch_notes() = Strayed{static_cast<std::uint32_t>(watch_notes()) | (index - first) |
                          (first + count - 1 - index)};
}

/// The same in the loop of a watched launch. It is a template because elsewhere nvcc answers
/// `__builtin_constant_p` itself, before the host's optimiser can.
template <class Wide>
[[gnu::always_inline]] inline void watch(Wide wide, std::uint32_t first, std::uint32_t count) {
  // If the optimiser can prove it near the turn, the check is the same in each, and leaves the
  // loop. Which width it can prove that in depends on the type that the body takes.
  auto index = static_cast<std::uint32_t>(wide);
  const auto turn = static_cast<int>(host_turn);
  const auto wide_offset = wide - turn;
  const auto offset = __builtin_constant_p(wide_offset) != 0
                          ? static_cast<std::uint32_t>(wide_offset)
                          : index - turn;
  if (__builtin_constant_p(offset) != 0 && offset + watch_margin <= 2 * watch_margin) {
    index = static_cast<std::uint32_t>(host_proxy) + offset;
  }
  note_index(index, first, count);
}

KOKKOS_FORCEINLINE_FUNCTION Indexing indexing() {
#ifdef __CUDA_ARCH__
  return device_indexing;
#else
  KOKKOS_IF_ON_DEVICE((return Indexing::checked;))
  KOKKOS_IF_ON_HOST((return host_indexing;))
#endif
}

/// The base of a functor that stands in for a body. It passes on the body's wish for team scratch.
template <class Body>
struct StandIn {
  Body body;

  [[nodiscard]] std::size_t team_shmem_size(int team_size) const
    requires requires(const Body& own) { own.team_shmem_size(1); }
  {
    return body.team_shmem_size(team_size);
  }
  [[nodiscard]] std::size_t shmem_size(int team_size) const
    requires requires(const Body& own) { own.shmem_size(1); }
  {
    return body.shmem_size(team_size);
  }
};

/// Sets how this thread indexes, for one iteration.
struct IndexingScope {
  explicit IndexingScope(Indexing how) { host_indexing = how; }
  IndexingScope(const IndexingScope&) = delete;
  IndexingScope& operator=(const IndexingScope&) = delete;
  ~IndexingScope() { host_indexing = Indexing::checked; }
};

/// Shows the optimiser that a call which it cannot see into leaves the way of indexing alone.
struct KeptIndexing {
  KeptIndexing() = default;
  KeptIndexing(const KeptIndexing&) = delete;
  KeptIndexing& operator=(const KeptIndexing&) = delete;
  [[gnu::always_inline]] ~KeptIndexing() { host_indexing = how; }

  Indexing how = host_indexing;
};

/// In device code, lets the compiler drop the checks of windows that stand for whole arrays.
template <Indexing How = Indexing::direct>
KOKKOS_FORCEINLINE_FUNCTION void assume_unchecked() {
#ifdef MILLRACE_HINT_UNCHECKED
  // nvcc uses an assumption only where the very same comparison is made.
  __builtin_assume(indexing() != Indexing::checked);
  __builtin_assume(How == Indexing::narrow ? indexing() == How : indexing() != Indexing::narrow);
  __builtin_assume(How == Indexing::watched ? indexing() == How : indexing() != Indexing::watched);
#endif
}

/// Runs a body whose windows all stand for whole arrays, without checks.
template <class Body, Indexing How>
struct InPlace : StandIn<Body> {
  // Flattened, because a body with checks looks too large to inline.
  template <class... Arguments>
  [[gnu::flatten]] KOKKOS_INLINE_FUNCTION void operator()(Arguments&&... arguments) const {
    assume_unchecked<How>();
    KOKKOS_IF_ON_DEVICE((this->body(static_cast<Arguments&&>(arguments)...);))
    KOKKOS_IF_ON_HOST((const IndexingScope scope(Indexing::direct);
                       this->body(static_cast<Arguments&&>(arguments)...);))
  }
};

/// Records a bad index, if it is the window's first, and returns the dummy element.
template <int Rank>
KOKKOS_FORCEINLINE_FUNCTION void* record_fault(Fault* fault,
                                               [[maybe_unused]] const Declaration* declaration,
                                               const Kokkos::Array<Index, Rank>& index) {
  KOKKOS_IF_ON_HOST(
      (const KeptIndexing kept; return record_host_fault(fault, declaration, index.data(), Rank);))
  // clang-format off
  KOKKOS_IF_ON_DEVICE((
    if (Kokkos::atomic_exchange(&fault->raised, 1) == 0) {
      for (int d = 0; d != Rank; ++d) fault->index[d] = index[d];
    }
    return fault + 1;
  ))
  // clang-format on
}

}  // namespace millrace::detail

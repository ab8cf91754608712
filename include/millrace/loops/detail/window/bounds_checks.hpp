#pragma once

/// \file
/// Decides whether a window checks its indices, and records an index that is out of bounds.
///
/// A flag in the window would be tested at every access, which prevents vectorisation. So the mode
/// is a variable outside the window, and `InPlace` sets it where the optimiser can see that it is
/// constant. The checked path is always correct, so code that the optimiser misses is only slower.

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <millrace/loops/detail/window/host_bounds_fault.hpp>

namespace millrace::detail {

/// How a window turns indices into an address.
// NOLINTNEXTLINE(performance-enum-size): wider than a char, so that no other store can alias it.
enum class Indexing : std::uint32_t {
  /// Tests the bounds at each access.
  checked,
  /// Does not check. The window must refer to its whole array.
  direct,
  /// Like `direct`, with 32-bit offsets. A GPU needs four instructions for a 64-bit product.
  narrow,
  /// Accesses any index, and records without a branch whether it was out of bounds.
  deferred_check,
  /// Like `direct`, but a millrace View computes 32-bit offsets, and checks that it expects them.
  /// It follows no redirects, so its table must lead each address to itself.
  fused,
  /// Like `checked` without a branch, for a stage of a chain on a GPU. No window may wrap around or
  /// have more than `most_branch_free_rank` dimensions, and all offsets must fit in an int.
  branch_free,
};

inline thread_local constinit Indexing host_indexing = Indexing::checked;
/// Whether a deferred check on this thread has found an index out of bounds.
inline thread_local constinit OutOfBoundsFlag host_out_of_bounds = {};
/// The tags of the write-only windows that the current iteration has assigned to, in a launch with
/// deferred checks.
inline thread_local constinit AssignedWindows host_assigned = {};

/// `host_inner_index` is the innermost loop index of the current iteration, and `host_check_index`
/// replaces it in deferred checks. Far from every window's edge, consecutive iterations are either
/// all in bounds or all out of bounds, so the first one's index can be checked for them all.
enum class InnerIndex : int {};
inline thread_local constinit InnerIndex host_inner_index = {};
inline thread_local constinit InnerIndex host_check_index = {};

/// Records an assignment to the window with this tag, in a launch with deferred checks.
[[gnu::always_inline]] inline void note_assignment(AssignedWindows tag) {
  if (host_indexing != Indexing::deferred_check) return;
  host_assigned =
      AssignedWindows{static_cast<std::uint32_t>(host_assigned) | static_cast<std::uint32_t>(tag)};
}

#ifdef __CUDACC__
// Device code has no thread-local storage. This variable is always `checked`, but the compiler
// cannot know that, since the host may write to constant memory. `assume_unchecked` makes it assume
// another value and compile the unchecked path, which is equally correct for whole arrays.
[[maybe_unused]] static __constant__ Indexing device_indexing = Indexing::checked;
/// No kernel with deferred checks ever runs on a GPU, so only the optimiser sees this change.
[[maybe_unused]] static __device__ OutOfBoundsFlag device_out_of_bounds;
#endif

/// The flag in which deferred checks accumulate, on the host or on the device.
KOKKOS_FORCEINLINE_FUNCTION OutOfBoundsFlag& out_of_bounds_flag() {
#ifdef __CUDA_ARCH__
  return device_out_of_bounds;
#else
  return host_out_of_bounds;
#endif
}

/// Sets the top bit of the flag if `index` is outside [first, first + count), in which case its
/// distance from one of the two ends is negative. It uses 32-bit words to fill more SIMD lanes.
KOKKOS_FORCEINLINE_FUNCTION void note_if_outside(std::uint32_t index, std::uint32_t first,
                                                 std::uint32_t count) {
  out_of_bounds_flag() = OutOfBoundsFlag{static_cast<std::uint32_t>(out_of_bounds_flag()) |
                                         (index - first) | (first + count - 1 - index)};
}

/// `note_if_outside` for the inner loop of a `DeferredCheckLoop`. It is a template because in other
/// functions nvcc evaluates `__builtin_constant_p` itself, before the host's optimiser can.
template <class Wide>
[[gnu::always_inline]] inline void check_deferred(Wide wide, std::uint32_t first,
                                                  std::uint32_t count) {
  // If the index is a small constant offset from the loop's, the check uses `host_check_index`
  // instead, and the optimiser can hoist it out of the loop. Whether it can prove the offset
  // constant in 32 or in 64 bits depends on the body's index type, so both are tried.
  auto index = static_cast<std::uint32_t>(wide);
  const auto inner = static_cast<int>(host_inner_index);
  const auto wide_offset = wide - inner;
  const auto offset = __builtin_constant_p(wide_offset) != 0
                          ? static_cast<std::uint32_t>(wide_offset)
                          : index - inner;
  if (__builtin_constant_p(offset) != 0 && offset + edge_margin <= 2 * edge_margin) {
    index = static_cast<std::uint32_t>(host_check_index) + offset;
  }
  note_if_outside(index, first, count);
}

/// The current indexing mode, on the host or on the device.
KOKKOS_FORCEINLINE_FUNCTION Indexing indexing() {
#ifdef __CUDA_ARCH__
  return device_indexing;
#else
  KOKKOS_IF_ON_DEVICE((return Indexing::checked;))
  KOKKOS_IF_ON_HOST((return host_indexing;))
#endif
}

/// The base of a functor that wraps a loop body. It forwards the body's request for team scratch.
template <class Body>
struct BodyWrapper {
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

/// Sets this thread's indexing mode for one iteration.
struct IndexingScope {
  explicit IndexingScope(Indexing how) { host_indexing = how; }
  IndexingScope(const IndexingScope&) = delete;
  IndexingScope& operator=(const IndexingScope&) = delete;
  ~IndexingScope() { host_indexing = Indexing::checked; }
};

/// Restores the indexing mode after an opaque call, so that the optimiser knows that the call has
/// not changed it.
struct PreserveIndexing {
  PreserveIndexing() = default;
  PreserveIndexing(const PreserveIndexing&) = delete;
  PreserveIndexing& operator=(const PreserveIndexing&) = delete;
  [[gnu::always_inline]] ~PreserveIndexing() { host_indexing = how; }

  Indexing how = host_indexing;
};

/// In device code, lets the compiler drop the checks of windows that refer to whole arrays.
template <Indexing How = Indexing::direct>
KOKKOS_FORCEINLINE_FUNCTION void assume_unchecked() {
#ifdef MILLRACE_HINT_UNCHECKED
  // nvcc uses an assumption only where the very same comparison is made.
  __builtin_assume(indexing() != Indexing::checked);
  __builtin_assume(How == Indexing::narrow ? indexing() == How : indexing() != Indexing::narrow);
  __builtin_assume(How == Indexing::deferred_check ? indexing() == How
                                                   : indexing() != Indexing::deferred_check);
  __builtin_assume(How == Indexing::fused ? indexing() == How : indexing() != Indexing::fused);
  __builtin_assume(How == Indexing::branch_free ? indexing() == How
                                                : indexing() != Indexing::branch_free);
#endif
}

/// Runs a body without bounds checks. All its windows must refer to whole arrays.
template <class Body, Indexing How>
struct InPlace : BodyWrapper<Body> {
  // It is flattened because a body with its checks still in looks too large to inline.
  template <class... Arguments>
  [[gnu::flatten]] KOKKOS_INLINE_FUNCTION void operator()(Arguments&&... arguments) const {
    assume_unchecked<How>();
    KOKKOS_IF_ON_DEVICE((this->body(static_cast<Arguments&&>(arguments)...);))
    KOKKOS_IF_ON_HOST((const IndexingScope scope(Indexing::direct);
                       this->body(static_cast<Arguments&&>(arguments)...);))
  }
};

/// Records an index that is out of bounds, if it is the window's first, and returns the dummy
/// element.
template <int Rank>
KOKKOS_FORCEINLINE_FUNCTION void* record_fault(BoundsFault* fault,
                                               [[maybe_unused]] const WindowSpec* spec,
                                               const Kokkos::Array<Index, Rank>& index) {
  KOKKOS_IF_ON_HOST(
      (const PreserveIndexing kept; return record_host_fault(fault, spec, index.data(), Rank);))
  // clang-format off
  KOKKOS_IF_ON_DEVICE((
    if (Kokkos::atomic_exchange(&fault->raised, 1) == 0) {
      for (int d = 0; d != Rank; ++d) fault->index[d] = index[d];
    }
    return fault + 1;
  ))
  // clang-format on
}

#ifdef __CUDA_ARCH__
/// Returns `element`, or if it is outside, records its index and returns the dummy element. Of a
/// conditional, nvcc would make a branch, before which it would not start the next load.
template <class T>
__device__ __forceinline__ T* element_or_dummy(bool is_inside, T* element, BoundsFault* fault,
                                               int i, int j = 0, int k = 0) {
  asm volatile(
      "{ .reg .pred p; setp.eq.u32 p, %1, 0; @p st.global.v4.u32 [%2+%3], {%4, %5, %6, 1}; "
      "selp.b64 %0, %7, %0, p; }"
      : "+l"(element)
      : "r"(static_cast<std::uint32_t>(is_inside)), "l"(fault), "n"(offsetof(BoundsFault, narrow)),
        "r"(i), "r"(j), "r"(k), "l"(fault + 1));
  __builtin_assume(__isGlobal(element));
  return element;
}
#endif

}  // namespace millrace::detail

#pragma once

/// \file
/// The part of a millrace View that does not depend on its type, and the library's calls on it.

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <millrace/loops/detail/window/compiler_hints.hpp>
#include <millrace/runtime/detail/redirect.hpp>
#include <millrace/runtime/detail/view_allocation.hpp>
#include <string>

namespace millrace::detail {

struct ViewHandle {
  // NOLINTNEXTLINE(performance-enum-size): wider than a char, so that no other store can alias it.
  enum class State : std::uint16_t {
    /// Copying and destroying it does nothing: it is inside a kernel, or has no allocation.
    inert,
    /// It has a reference to the allocation.
    owner,
    /// The library has copied it from an owner that outlives it.
    borrowed,
    /// Kokkos has copied it for a launch, and it holds the page lock until that is enqueued.
    launching,
  };

  /// Null unless the library is streaming or observing the array for this launch, or must see the
  /// accesses that come without a launch.
  const Redirect* redirects = nullptr;
  /// Null if the memory is Kokkos's or the user's.
  ViewAllocation* allocation = nullptr;
  ExpectedOffsets expected = {};
  State state = State::inert;
  /// Whether the allocation has more elements than an `int` can count.
  bool is_large = false;
};

/// Finishes the copy of an owner or of a borrowed View: it reports the copy to a `WindowVisitor`,
/// prepares the array for a launch, or adds a reference. Returns the `ViewBinding::shift`.
Index finish_copy(ViewHandle& copy, const ViewUse& use);
/// Tells an active `WindowVisitor` of a large View whose memory is Kokkos's or the user's.
void note_large_plain_view();
/// Drops the reference or the lock of a handle that is an owner, or is launching.
void release(const ViewHandle& handle) noexcept;

/// Records an access in the tallies of `entry`, if it has any.
KOKKOS_FORCEINLINE_FUNCTION void tally_access(const Redirect& entry, std::uint64_t address) {
  if (entry.tallies == nullptr) return;
  const std::uint32_t part = (address >> entry.part_bits) % (1U << Redirect::part_count_bits);
  const auto lane = static_cast<std::uint32_t>(address) / 8;
  AccessTally* const tally =
      entry.tallies + ((part | (lane << Redirect::part_count_bits)) & entry.tally_mask);
#ifdef __CUDA_ARCH__
  // Each access of a kernel has a copy of this code. Kokkos's atomics would double its size, and
  // with it the time to compile the kernel.
  asm volatile(
      "red.global.max.u64 [%0], %1; red.global.max.u64 [%0+8], %2; red.global.add.u64 [%0+16], "
      "1;" ::"l"(tally),
      "l"(~address), "l"(address));
#else
  Kokkos::atomic_max(&tally->not_lowest, ~address);
  Kokkos::atomic_max(&tally->highest, address);
  Kokkos::atomic_inc(&tally->count);
#endif
}

/// The address at which a kernel finds an element in this launch.
KOKKOS_FORCEINLINE_FUNCTION std::uint64_t follow_redirects(const Redirect* entry,
                                                           std::uint64_t address) {
  // A call here would slow the kernels that never take this path, so the code is kept short
  // instead.
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(entry));
#pragma unroll 1
#endif
  while (address - entry->begin > entry->last) ++entry;
  tally_access(*entry, address);
  return (address & entry->kept_bits) + entry->shift;
}

KOKKOS_FORCEINLINE_FUNCTION std::uint32_t* in_bounds_flag(const Redirect* table,
                                                          const ExpectedOffsets& expected) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::uint32_t*>(reinterpret_cast<std::intptr_t>(table) + expected.flag);
}

/// Clears the flag if the offset is not expected.
KOKKOS_FORCEINLINE_FUNCTION void check_offset(const Redirect* table,
                                              const ExpectedOffsets& expected,
                                              std::uint32_t offset) {
  const std::uint32_t distance = offset - expected.first;
#ifdef __CUDA_ARCH__
  // A branch or an atomic would keep the compiler from starting a body's loads together.
  asm volatile("{ .reg .pred p; setp.ge.u32 p, %1, %2; @p st.global.u32 [%0], %3; }" ::"l"(
                   in_bounds_flag(table, expected)),
               "r"(distance), "r"(expected.count), "n"(0));
#else
  if (distance >= expected.count) Kokkos::atomic_store(in_bounds_flag(table, expected), 0U);
#endif
}

/// `check_offset` and `follow_redirects` out of line, which keeps a CPU's loop bodies small.
/// `allocation` is null unless the View is used without having been copied for a launch.
MILLRACE_HINT_PURE [[gnu::cold]] std::uint64_t follow_redirects_on_host(
    const Redirect* entry, std::uint64_t address, ExpectedOffsets expected, std::uint32_t offset,
    ViewAllocation* allocation) noexcept;

/// Records that a kernel has taken a plain pointer to the array.
KOKKOS_INLINE_FUNCTION void note_escape(const Redirect* entry, const ExpectedOffsets& expected) {
  Kokkos::atomic_store(in_bounds_flag(entry, expected), 0U);
  while (Redirect::escaped - entry->begin > entry->last) ++entry;
  if (entry->tallies == nullptr) return;
  Kokkos::atomic_max(&entry->tallies->highest, Redirect::escaped);
  if (entry->tally_mask == 0) Kokkos::atomic_store(&entry->tallies->count, std::uint64_t{1});
}

struct ViewRequest {
  std::string label;
  /// The size of the array. Anything too large is refused.
  double bytes = 0;
  bool zeroed = true;
  /// The instance that clears the array. If it is null, the call waits for that.
  const Kokkos::DefaultExecutionSpace* instance = nullptr;
};

/// Returns an owner, and the address of its array.
/// \throws AllocationError
std::pair<ViewHandle, void*> allocate_view(const ViewRequest& request);
[[nodiscard]] const std::string& label_of(const ViewAllocation& allocation);

/// Makes an array ready for good for code that the library cannot see.
void expose(ViewAllocation& allocation);
/// The same until the result is destroyed. Meanwhile the array stays alive, and its pages in place.
[[nodiscard]] std::shared_ptr<const void> begin_loan(const ViewUse& use);
/// Marks the addresses of a contiguous View as no longer needed.
void discard_values(const ViewUse& use);

/// Says that an array exists whose elements may hold Views. A launch does not copy those, so the
/// library cannot see them written, and from now on `discard` saves no copies.
void note_nested_views();

/// A host View whose one element keeps an array's memory alive.
using KokkosOwner = Kokkos::View<std::shared_ptr<ViewMemory>, Kokkos::HostSpace>;
[[nodiscard]] const KokkosOwner& kokkos_owner_of(ViewAllocation& allocation);

/// Whether a CPU is standing in for this array's device, so that mirrors must be separate arrays.
/// `allocation` may be null.
[[nodiscard]] bool simulates_device(const ViewAllocation* allocation);

}  // namespace millrace::detail

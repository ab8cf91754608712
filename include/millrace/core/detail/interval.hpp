#pragma once

/// \file
/// A half-open range of indices or addresses, for host code and for kernels.

#include <concepts>
#include <millrace/core/index.hpp>

/// Like KOKKOS_INLINE_FUNCTION, for headers that are also compiled without Kokkos.
#if defined(__CUDACC__) || defined(__HIPCC__)
#define MILLRACE_HOST_DEVICE __host__ __device__ inline
#else
#define MILLRACE_HOST_DEVICE inline
#endif

namespace millrace::detail {

/// The integers from `begin` up to, but not including, `end`.
template <std::signed_integral T>
struct BasicInterval {
  T begin = 0;
  T end = 0;

  [[nodiscard]] MILLRACE_HOST_DEVICE bool empty() const { return end <= begin; }
  [[nodiscard]] MILLRACE_HOST_DEVICE T size() const { return end > begin ? end - begin : 0; }
  [[nodiscard]] MILLRACE_HOST_DEVICE bool contains(T i) const { return begin <= i && i < end; }
  [[nodiscard]] MILLRACE_HOST_DEVICE bool contains(const BasicInterval& other) const {
    return begin <= other.begin && other.end <= end;
  }
  [[nodiscard]] MILLRACE_HOST_DEVICE bool overlaps(const BasicInterval& other) const {
    return begin < other.end && other.begin < end;
  }
  /// This interval with `by` more integers at each end.
  [[nodiscard]] MILLRACE_HOST_DEVICE BasicInterval grown(T by) const {
    return {begin - by, end + by};
  }
  /// The intersection with `other`. Its `end` is never less than its `begin`.
  [[nodiscard]] MILLRACE_HOST_DEVICE BasicInterval within(BasicInterval other) const {
    const T first = begin > other.begin ? begin : other.begin;
    const T last = end < other.end ? end : other.end;
    return {first, last > first ? last : first};
  }
  /// The member that is nearest to `i`, or `begin` if there is none.
  [[nodiscard]] MILLRACE_HOST_DEVICE T nearest(T i) const {
    const T below_end = i < end ? i : end - 1;
    return below_end > begin ? below_end : begin;
  }
  bool operator==(const BasicInterval&) const = default;
};

using Interval = BasicInterval<Index>;
/// For kernels, in which 32-bit arithmetic is faster.
using IntInterval = BasicInterval<int>;

}  // namespace millrace::detail

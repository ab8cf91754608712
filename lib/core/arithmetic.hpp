// Arithmetic on `Index` and on intervals, and conversions between pointers and `Index`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <millrace/core/detail/interval.hpp>

namespace millrace::detail {

/// Larger than any real index or size, but small enough that a sum of a few does not overflow.
inline constexpr Index huge = Index{1} << 60U;

inline Index address_of(const void* pointer) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(pointer));
}

inline std::byte* pointer_to(Index address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Reads the 8 bytes at `place`, such as a pointer of any type, as a number.
inline Index word_at(const void* place) {
  Index word = 0;
  std::memcpy(&word, place, sizeof(word));
  return word;
}

inline Index saturate(Index value) { return std::clamp(value, -huge, huge); }

inline Index as_index(std::size_t bytes) {
  return static_cast<Index>(std::min<std::size_t>(bytes, huge));
}

inline Index saturating_product(Index a, Index b) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return (a < 0) == (b < 0) ? huge : -huge;
  return saturate(product);
}

/// These three require a positive `b`.
inline Index floor_div(Index a, Index b) { return (a / b) - (a % b < 0 ? 1 : 0); }
inline Index ceil_div(Index a, Index b) { return -floor_div(-a, b); }
inline Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

/// The smallest interval that contains both `a` and `b`.
inline Interval hull_of(const Interval& a, const Interval& b) {
  if (a.empty()) return b;
  if (b.empty()) return a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

/// Finds by bisection the largest number below `too_large` that `fits`, assuming that 1 fits.
template <class Fits>
Index largest_fitting(Index too_large, const Fits& fits) {
  Index fitting = 1;
  while (too_large - fitting > 1) {
    const Index middle = fitting + ((too_large - fitting) / 2);
    (fits(middle) ? fitting : too_large) = middle;
  }
  return fitting;
}

}  // namespace millrace::detail

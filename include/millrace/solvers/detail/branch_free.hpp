#pragma once

/// \file
/// Arithmetic without branches. A branch keeps g++ from vectorising a loop, and nvcc from starting
/// the loads of the next cell early.

#include <Kokkos_Core.hpp>
#include <concepts>
#include <cstdint>

namespace millrace::detail {

template <std::floating_point T>
KOKKOS_FORCEINLINE_FUNCTION T choose(bool condition, T if_true, T if_false) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const Bits mask = -static_cast<Bits>(condition);
  return Kokkos::bit_cast<T>((Kokkos::bit_cast<Bits>(if_true) & mask) |
                             (Kokkos::bit_cast<Bits>(if_false) & ~mask));
}

/// The quotient within a few roundings. It may be NaN if `divisor` is not a normal number.
KOKKOS_FORCEINLINE_FUNCTION double near_quotient(double dividend, double divisor) {
#ifdef __CUDA_ARCH__
  double inverse = 0;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(divisor));
  const double error = fma(-divisor, inverse, 1.0);
  return dividend * fma(inverse, fma(error, error, error), inverse);
#else
  return dividend / divisor;
#endif
}

}  // namespace millrace::detail

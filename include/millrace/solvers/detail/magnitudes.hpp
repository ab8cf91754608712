#pragma once

/// \file
/// Helpers for norms that neither overflow nor underflow, however large or small a vector is.

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <limits>
#include <millrace/core/index.hpp>

namespace millrace::detail {

/// Returns the absolute value, or infinity for a NaN, which a maximum would otherwise ignore.
KOKKOS_INLINE_FUNCTION double abs_or_inf(double value) {
  return Kokkos::isnan(value) ? HUGE_VAL : Kokkos::abs(value);
}

/// Clamps `size` to the range in which a `T` can safely be divided by it.
template <class T>
double as_unit(double size) {
  return std::clamp<double>(size, std::numeric_limits<T>::min(), std::numeric_limits<T>::max() / 4);
}

/// A term of the inner product of `u` and `v`.
template <class T>
struct Product {
  const T* u;
  const T* v;
  KOKKOS_FUNCTION double operator()(Index i) const { return static_cast<double>(u[i]) * v[i]; }
};

/// Two sums of squares, of a residual r and of D⁻¹ r, where D is the matrix's diagonal.
struct SquareSums {
  double plain = 0;
  double scaled = 0;

  KOKKOS_FUNCTION void operator+=(const SquareSums& other) {
    plain += other.plain;
    scaled += other.scaled;
  }
};

/// Computes one row's terms of `SquareSums` for `v`. The factors keep the squares in range.
template <class T>
struct SquareTerm {
  const T* v;
  const T* diagonal;
  double plain_factor;
  double scaled_factor;

  [[nodiscard]] KOKKOS_FUNCTION SquareSums of(double value, Index i) const {
    const double plain = value * plain_factor;
    const double scaled = value / diagonal[i] * scaled_factor;
    return {plain * plain, scaled * scaled};
  }
  KOKKOS_FUNCTION SquareSums operator()(Index i) const { return of(v[i], i); }
};

}  // namespace millrace::detail

#pragma once

/// \file
/// What keeps the norms of very large and very small vectors in range.

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <limits>
#include <millrace/core/index.hpp>

namespace millrace::sparse::detail {

/// The absolute value, or infinity for a NaN, which a maximum would drop.
KOKKOS_INLINE_FUNCTION double size_of(double value) {
  return Kokkos::isnan(value) ? HUGE_VAL : Kokkos::abs(value);
}

/// The nearest size that a `T` can be divided by.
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

/// The term of `SquareSums` for one row of `v`. The factors keep the squares in range.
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

}  // namespace millrace::sparse::detail

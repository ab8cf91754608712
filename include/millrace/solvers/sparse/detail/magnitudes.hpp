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

/// A term of the inner product of `factor u` and `factor v`.
template <class T>
struct Product {
  const T* u;
  const T* v;
  double factor;
  KOKKOS_FUNCTION double operator()(Index i) const { return (factor * u[i]) * (factor * v[i]); }
};

}  // namespace millrace::sparse::detail

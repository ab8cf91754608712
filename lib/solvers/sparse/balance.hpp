#pragma once

#include <Kokkos_Macros.hpp>
#include <cmath>
#include <limits>
#include <millrace/core/index.hpp>

namespace millrace::sparse::detail {

template <class T>
inline constexpr double epsilon_of = std::numeric_limits<T>::epsilon();

/// Whether `sum` is zero up to rounding, where `size` is the sum of its terms' absolute values.
KOKKOS_INLINE_FUNCTION bool cancels(double sum, double size, double epsilon) {
  return (sum < 0 ? -sum : sum) <= 4 * epsilon * size && size < HUGE_VAL;
}

/// What the row sums say of whether a matrix may be singular. It is a result of `Site::reduce`.
struct Balance {
  /// The rows that sum to zero and have no entry left of the diagonal. If a set of rows that sum to
  /// zero has entries only in its own columns, its first row is one of these.
  Index first_rows = 0;
  /// Of all entries, and of their absolute values. The sum is zero if all columns sum to zero.
  double sum = 0;
  double size = 0;

  KOKKOS_FUNCTION void operator+=(const Balance& other) {
    first_rows += other.first_rows;
    sum += other.sum;
    size += other.size;
  }

  [[nodiscard]] bool columns_may_cancel(double epsilon) const {
    return size > 0 && cancels(sum, size, epsilon);
  }
  [[nodiscard]] bool may_be_singular(double epsilon) const {
    return first_rows > 0 || columns_may_cancel(epsilon);
  }
};

/// That of one row.
template <class T>
KOKKOS_FUNCTION Balance balance_of(double sum, double size, bool has_left_entry) {
  return {!has_left_entry && cancels(sum, size, epsilon_of<T>) ? 1 : 0, sum, size};
}

}  // namespace millrace::sparse::detail

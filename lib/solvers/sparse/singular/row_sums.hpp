// Sums over the rows of a matrix, which show cheaply whether it may be singular.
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

/// A reduction result that accumulates the sums of single rows.
struct RowSums {
  /// The number of rows that sum to zero and have no entry left of the diagonal. Any set of rows
  /// that sum to zero and have entries only in their own columns starts with such a row.
  Index first_rows = 0;
  /// The sums of all entries and of their absolute values. `sum` is 0 if all columns sum to 0.
  double sum = 0;
  double size = 0;

  KOKKOS_FUNCTION void operator+=(const RowSums& other) {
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

template <class T>
KOKKOS_FUNCTION RowSums sums_of_row(double sum, double size, bool has_left_entry) {
  return {!has_left_entry && cancels(sum, size, epsilon_of<T>) ? 1 : 0, sum, size};
}

}  // namespace millrace::sparse::detail

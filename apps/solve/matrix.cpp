#include "solve/matrix.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

namespace millrace::linear {

static_assert(std::numeric_limits<long double>::max_exponent >
                  5 * std::numeric_limits<double>::max_exponent,
              "a long double must hold the square of a sum of products of doubles");

std::vector<double> row_sums(const Matrix& a) {
  std::vector<double> sums(a.rows());
  for (Index row = 0; row < a.rows(); ++row) {
    sums[row] = static_cast<double>(std::accumulate(a.values.begin() + a.offsets[row],
                                                    a.values.begin() + a.offsets[row + 1], 0.0L));
    if (std::isfinite(sums[row])) continue;
    throw std::runtime_error(fmt::format(
        "the sum of row {} is not finite, so it cannot serve as b; give --rhs", row + 1));
  }
  return sums;
}

double relative_residual(const System& system, std::span<const double> x) {
  const Matrix& a = system.a;
  long double r_squared = 0;
  long double b_squared = 0;
  for (Index row = 0; row < a.rows(); ++row) {
    long double r = system.b[row];
    b_squared += r * r;
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      r -= static_cast<long double>(a.values[k]) * x[a.columns[k]];
    }
    r_squared += r * r;
  }
  return static_cast<double>(std::sqrt(b_squared > 0 ? r_squared / b_squared : r_squared));
}

bool may_be_definite(const Matrix& a) {
  const bool is_positive = a.at(0, 0) > 0;
  for (Index i = 0; i < a.rows(); ++i) {
    for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      const Index j = a.columns[k];
      if (i == j ? (a.values[k] > 0) != is_positive : a.values[k] != a.at(j, i)) return false;
    }
  }
  return true;
}

}  // namespace millrace::linear

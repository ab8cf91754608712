// Serial host computations on a linear system, in long double where a double could overflow.
#include "solve/matrix.hpp"

#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "common/io/throw_error.hpp"

namespace millrace::linear {
namespace {

/// Marks the boundary rows: those with only a diagonal, or with one so large that the rest is
/// negligible.
std::vector<bool> fixed_rows(const Matrix& a) {
  std::vector<bool> fixed(a.rows());
  for (Index row = 0; row < a.rows(); ++row) {
    const double negligible = 1e-10 * std::abs(a.at(row, row));
    const auto counts = [=](double value) { return std::abs(value) > negligible; };
    const auto values = a.values.begin();
    fixed[row] = std::count_if(values + a.offsets[row], values + a.offsets[row + 1], counts) == 1;
  }
  return fixed;
}

/// Returns the 2-norm of the vector `element(row)`, and that of the vector divided by the diagonal.
template <class Element>
std::pair<long double, long double> norms(const Matrix& a, const Element& element) {
  long double plain = 0;
  long double scaled = 0;
  for (Index row = 0; row < a.rows(); ++row) {
    const long double value = element(row);
    const long double quotient = value / a.at(row, row);
    plain += value * value;
    scaled += quotient * quotient;
  }
  return {std::sqrt(plain), std::sqrt(scaled)};
}

}  // namespace

static_assert(std::numeric_limits<long double>::max_exponent >
                  5 * std::numeric_limits<double>::max_exponent,
              "a long double must hold the square of a sum of products of doubles");

std::vector<double> row_sums(const Matrix& a) {
  std::vector<double> sums(a.rows());
  bool is_zero = true;
  for (Index row = 0; row < a.rows(); ++row) {
    long double sum = 0;
    long double size = 0;
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      sum += a.values[k];
      size += std::abs(a.values[k]);
    }
    sums[row] = static_cast<double>(sum);
    is_zero = is_zero && std::abs(sum) <= 4 * std::numeric_limits<double>::epsilon() * size;
    if (std::isfinite(sums[row])) continue;
    apps::throw_error("the sum of row {} is not finite, so it cannot serve as b; give --rhs",
                      row + 1);
  }
  if (is_zero) {
    apps::throw_error(
        "every row sums to zero, so the matrix is singular and the default b, which is A times "
        "ones, is zero; give --rhs");
  }
  return sums;
}

Residuals relative_residuals(const System& system, std::span<const double> x) {
  const Matrix& a = system.a;
  const auto [b, scaled_b] = norms(a, [&](Index row) { return system.b[row]; });
  const auto [r, scaled_r] = norms(a, [&](Index row) {
    long double rest = system.b[row];
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      rest -= static_cast<long double>(a.values[k]) * x[a.columns[k]];
    }
    return rest;
  });
  return {static_cast<double>(b > 0 ? r / b : r),
          static_cast<double>(b > 0 ? scaled_r / scaled_b : scaled_r)};
}

bool may_be_definite(const Matrix& a) {
  const std::vector<bool> fixed = fixed_rows(a);
  std::optional<bool> is_positive;
  for (Index i = 0; i < a.rows(); ++i) {
    if (fixed[i]) continue;
    const double diagonal = a.at(i, i);
    if (is_positive.value_or(diagonal > 0) != (diagonal > 0)) return false;
    is_positive = diagonal > 0;
    for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      const Index j = a.columns[k];
      if (fixed[j]) continue;
      // Entries that should cancel keep a rounding error in proportion to the diagonal.
      const double size =
          std::abs(a.values[k]) + (1e-4 * std::min(std::abs(diagonal), std::abs(a.at(j, j))));
      if (std::abs(a.values[k] - a.at(j, i)) > 1e-10 * size) return false;
    }
  }
  return true;
}

WeightedSystem weighted(const System& system) {
  const Matrix& a = system.a;
  const auto [b, scaled_b] = norms(a, [&](Index row) { return system.b[row]; });
  // A row with this diagonal has the same weight in both residuals.
  const double typical = b > 0 ? static_cast<double>(b / scaled_b) : 1;
  WeightedSystem result{system, std::vector<double>(a.rows()), std::vector<double>(a.rows())};
  for (Index row = 0; row < a.rows(); ++row) {
    const double diagonal = std::abs(a.at(row, row));
    // Scaling by a power of two is exact. The bound keeps the row far from overflow.
    const int exponent =
        std::min(-std::ilogb(std::min(diagonal, typical)), 500 - std::ilogb(diagonal));
    result.system.b[row] = std::ldexp(system.b[row], exponent);
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      result.system.a.values[k] = std::ldexp(a.values[k], exponent);
    }
    result.to_plain[row] = std::ldexp(1, -exponent - std::ilogb(typical));
    result.to_scaled[row] = 1 / std::ldexp(diagonal, exponent);
  }
  return result;
}

void set_boundary_values(const System& system, std::span<double> x) {
  const std::vector<bool> fixed = fixed_rows(system.a);
  for (Index row = 0; row < system.a.rows(); ++row) {
    const double value = system.b[row] / system.a.at(row, row);
    if (fixed[row] && std::isfinite(value)) x[row] = value;
  }
}

}  // namespace millrace::linear

#include "solve/matrix.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "common/reject.hpp"

namespace millrace::linear {
namespace {

/// Those that have only a diagonal, or one so large that the rest does not count.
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

}  // namespace

static_assert(std::numeric_limits<long double>::max_exponent >
                  5 * std::numeric_limits<double>::max_exponent,
              "a long double must hold the square of a sum of products of doubles");

std::vector<double> row_sums(const Matrix& a) {
  std::vector<double> sums(a.rows());
  for (Index row = 0; row < a.rows(); ++row) {
    sums[row] = static_cast<double>(std::accumulate(a.values.begin() + a.offsets[row],
                                                    a.values.begin() + a.offsets[row + 1], 0.0L));
    if (std::isfinite(sums[row])) continue;
    apps::reject("the sum of row {} is not finite, so it cannot serve as b; give --rhs", row + 1);
  }
  return sums;
}

double relative_residual(const System& system, std::span<const double> x, Rows rows) {
  const Matrix& a = system.a;
  long double r_squared = 0;
  long double b_squared = 0;
  for (Index row = 0; row < a.rows(); ++row) {
    const long double unit = rows == Rows::over_diagonal ? a.at(row, row) : 1;
    long double r = system.b[row];
    b_squared += (r / unit) * (r / unit);
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      r -= static_cast<long double>(a.values[k]) * x[a.columns[k]];
    }
    r_squared += (r / unit) * (r / unit);
  }
  return static_cast<double>(std::sqrt(b_squared > 0 ? r_squared / b_squared : r_squared));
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
      // Entries that should cancel keep an error of the diagonal's size.
      const double size =
          std::abs(a.values[k]) + (1e-4 * std::min(std::abs(diagonal), std::abs(a.at(j, j))));
      if (std::abs(a.values[k] - a.at(j, i)) > 1e-10 * size) return false;
    }
  }
  return true;
}

std::optional<System> without_penalties(const System& system) {
  const Matrix& a = system.a;
  const std::vector<bool> fixed = fixed_rows(a);
  double usual = 0;
  for (Index row = 0; row < a.rows(); ++row) {
    if (!fixed[row]) usual = std::max(usual, std::abs(a.at(row, row)));
  }
  std::optional<System> scaled;
  for (Index row = 0; row < a.rows() && usual > 0; ++row) {
    const double excess = std::abs(a.at(row, row)) / usual;
    if (excess < 1e3 || !std::isfinite(excess)) continue;
    if (!scaled) scaled = system;
    // A power of two rounds nothing.
    const double factor = std::ldexp(1, -std::ilogb(excess));
    scaled->b[row] *= factor;
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) scaled->a.values[k] *= factor;
  }
  return scaled;
}

void set_boundary_values(const System& system, std::span<double> x) {
  const std::vector<bool> fixed = fixed_rows(system.a);
  for (Index row = 0; row < system.a.rows(); ++row) {
    const double value = system.b[row] / system.a.at(row, row);
    if (fixed[row] && std::isfinite(value)) x[row] = value;
  }
}

}  // namespace millrace::linear

#pragma once

#include <algorithm>
#include <millrace/core/index.hpp>
#include <span>
#include <vector>

namespace millrace::linear {

/// A square matrix in compressed rows. Each row has ascending columns, and a diagonal entry that is
/// not zero. All values are finite.
struct Matrix {
  std::vector<int> offsets;
  std::vector<int> columns;
  std::vector<double> values;

  [[nodiscard]] Index rows() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] Index nonzeros() const { return std::ssize(values); }

  /// Zero where there is no entry.
  [[nodiscard]] double at(Index row, Index column) const {
    const auto end = columns.begin() + offsets[row + 1];
    const auto place = std::lower_bound(columns.begin() + offsets[row], end, column);
    return place != end && *place == column ? values[place - columns.begin()] : 0;
  }
};

/// A x = b.
struct System {
  Matrix a;
  std::vector<double> b;
};

/// A times a vector of ones. Throws if a row overflows, or if all rows sum to zero.
std::vector<double> row_sums(const Matrix& a);

/// The 2-norm of b - A x over that of b, or over 1 if b is zero.
struct Residuals {
  double plain = 0;
  /// The same with each row over its diagonal entry.
  double scaled = 0;

  /// What must meet the tolerance.
  [[nodiscard]] double measure() const { return std::max(plain, scaled); }
};

/// No step of it overflows.
Residuals relative_residuals(const System& system, std::span<const double> x);

/// Whether it is symmetric up to rounding, with a diagonal of one sign, as a definite matrix is.
/// Boundary values do not count: the unknowns whose rows have only a diagonal.
bool may_be_definite(const Matrix& a);

/// Solves for those. CG then leaves them as they are.
void set_boundary_values(const System& system, std::span<double> x);

/// GMRES minimises one norm, and both `Residuals` must become small. So it takes the equations with
/// each row times the larger of the weights that the two give it.
struct WeightedSystem {
  System system;
  /// The factors that turn its residual into the plain and the scaled one.
  std::vector<double> to_plain;
  std::vector<double> to_scaled;
};

WeightedSystem weighted(const System& system);

}  // namespace millrace::linear

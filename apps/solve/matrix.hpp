// A sparse linear system in host memory, with its residuals and its row scaling for GMRES.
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

  /// Returns an entry, or zero if none is stored.
  [[nodiscard]] double at(Index row, Index column) const {
    const auto end = columns.begin() + offsets[row + 1];
    const auto place = std::lower_bound(columns.begin() + offsets[row], end, column);
    return place != end && *place == column ? values[place - columns.begin()] : 0;
  }
};

/// The system A x = b.
struct System {
  Matrix a;
  std::vector<double> b;
};

/// Returns A times a vector of ones. Throws if a row overflows, or if all rows sum to zero.
std::vector<double> row_sums(const Matrix& a);

/// The 2-norm of b - A x, divided by that of b unless b is zero.
struct Residuals {
  double plain = 0;
  /// The same after dividing each row by its diagonal entry.
  double scaled = 0;

  /// Returns the number that must meet the tolerance.
  [[nodiscard]] double measure() const { return std::max(plain, scaled); }
};

/// Computes the residuals in long double, so that nothing overflows.
Residuals relative_residuals(const System& system, std::span<const double> x);

/// Returns whether `a` is symmetric up to rounding and has a diagonal of one sign, as a definite
/// matrix does. Boundary rows, which have only a diagonal entry, are ignored.
bool may_be_definite(const Matrix& a);

/// Solves the boundary rows directly. CG then leaves those elements of `x` unchanged.
void set_boundary_values(const System& system, std::span<double> x);

/// GMRES minimises one norm, but both `Residuals` must become small. So GMRES gets a system in
/// which each row is scaled by the larger of its weights in the two residuals.
struct WeightedSystem {
  System system;
  /// The factors that turn this system's residual into the plain and the scaled residual.
  std::vector<double> to_plain;
  std::vector<double> to_scaled;
};

WeightedSystem weighted(const System& system);

}  // namespace millrace::linear

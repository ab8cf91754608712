#pragma once

#include <algorithm>
#include <millrace/core/index.hpp>
#include <optional>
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

/// A times a vector of ones. Throws with the row if one overflows.
std::vector<double> row_sums(const Matrix& a);

enum class Rows : bool { as_given, over_diagonal };

/// The 2-norm of b - A x over that of b, or over 1 if b is zero. No step of it overflows.
double relative_residual(const System& system, std::span<const double> x,
                         Rows rows = Rows::as_given);

/// Whether it is symmetric up to rounding, with a diagonal of one sign, as a definite matrix is.
/// Boundary values do not count: the unknowns whose rows have only a diagonal.
bool may_be_definite(const Matrix& a);

/// Solves for those. CG then leaves them as they are.
void set_boundary_values(const System& system, std::span<double> x);

/// The same equations with their penalty rows scaled down, if there are any. Those would hide all
/// other rows from the residual.
std::optional<System> without_penalties(const System& system);

}  // namespace millrace::linear

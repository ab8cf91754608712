#pragma once

#include <algorithm>
#include <millrace/core/index.hpp>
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

}  // namespace millrace::linear

// The serial search for left null vectors, for matrices whose columns do not sum to zero.
#pragma once

#include <millrace/core/index.hpp>
#include <span>
#include <vector>

namespace millrace::sparse::detail {

struct HostMatrix {
  std::span<const Index> offsets;
  std::span<const int> columns;
  std::vector<double> values;
  /// The machine epsilon of the values' original type.
  double epsilon = 0;
};

/// Vectors y with yᵀA = 0, each of which is zero outside its own group of rows.
struct LeftNullVectors {
  /// For each row, the number of its group or -1, and its element of that group's y.
  std::vector<int> group_of;
  std::vector<double> weights;
  /// For each group, its lowest row, and whether only the signs of its weights are known.
  std::vector<int> first_rows;
  std::vector<bool> has_only_signs;
};

/// Examines each strongly connected set of rows that sum to zero and depend on no other row.
LeftNullVectors left_null_vectors(const HostMatrix& a);

}  // namespace millrace::sparse::detail

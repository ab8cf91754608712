// Validates a matrix, and finds the properties from which its sweeps are planned.
#pragma once

#include "solvers/sparse/setup/graph.hpp"
#include "solvers/sparse/singular/row_sums.hpp"

namespace millrace::sparse::detail {

/// These properties are the same on any execution space and with any number of threads.
struct MatrixProperties {
  /// A hash of the sparsity pattern that ignores the order of the entries within a row.
  std::uint64_t fingerprint = 0;
  bool symmetric_pattern = true;
  /// Whether the values are symmetric up to rounding. This and the decays ignore unknowns whose
  /// rows have only a diagonal, because such boundary values are final after one sweep.
  bool symmetric = true;
  /// The largest distance of an entry from the diagonal, without and with wrap-around.
  Index bandwidth = 0;
  Index cyclic_bandwidth = 0;
  /// Whether most off-diagonal entries are far from the diagonal, as in a badly numbered mesh.
  bool scattered = false;
  Index longest_row = 0;
  /// A row's decay, from 0 to 1, is the error that a Jacobi sweep leaves there of an error of ones.
  double mean_decay = 0;
  double largest_decay = 0;
  RowSums row_sums;
};

/// \throws ArgumentError that names the first row which a sweep could not update.
template <class T>
MatrixProperties analyse_matrix(const HostOrDevice& where, const Crs<T>& a);

}  // namespace millrace::sparse::detail

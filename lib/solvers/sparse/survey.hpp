#pragma once

#include "solvers/sparse/balance.hpp"
#include "solvers/sparse/graph.hpp"

namespace millrace::sparse::detail {

/// What a reading of a matrix tells. It is the same on any space and number of threads.
struct Survey {
  /// Of the pattern, whatever the order within its rows.
  std::uint64_t fingerprint = 0;
  bool symmetric_pattern = true;
  /// Up to rounding. This and the decays leave out the unknowns whose rows have only a diagonal, as
  /// such boundary values are final after one sweep.
  bool symmetric = true;
  /// The largest distance of an entry from the diagonal, and the same if the last row adjoins the
  /// first.
  Index bandwidth = 0;
  Index cyclic_bandwidth = 0;
  /// Whether the numbers of most neighbours are far apart.
  bool scattered = false;
  Index longest_row = 0;
  /// Of what a Jacobi sweep leaves of an error of ones, each from 0 to 1.
  double mean_decay = 0;
  double largest_decay = 0;
  Balance balance;
};

/// \throws ArgumentError at the first row that no sweep could take.
template <class T>
Survey survey(const Site& where, const Crs<T>& a);

}  // namespace millrace::sparse::detail

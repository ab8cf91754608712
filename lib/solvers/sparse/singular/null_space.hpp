// Detects a singular matrix whose right-hand side admits no solution.
#pragma once

#include <millrace/solvers/options.hpp>

#include "solvers/sparse/setup/graph.hpp"
#include "solvers/sparse/singular/row_sums.hpp"

namespace millrace::sparse::detail {

/// The vectors y with yᵀA = 0 that the row sums and column sums of a matrix reveal. A x = b has a
/// solution only if y·b = 0 for each. Each y is zero outside its own *group* of rows.
class NullSpace {
 public:
  /// Constructs the empty null space of a nonsingular matrix.
  NullSpace() = default;
  template <class T>
  NullSpace(const HostOrDevice& where, const Crs<T>& a, const RowSums& totals);

  /// `b` must be accessible from the execution space that the constructor was given.
  /// \throws ArgumentError if b is so far outside the matrix's range that no x can meet `options`.
  void check_range(const millrace::detail::StridedArray& b, const SolveOptions& options) const;

 private:
  template <class T>
  void find_on_host(const Crs<T>& a);
  template <class T>
  void check_range_of(const millrace::detail::StridedArray& b, const SolveOptions& options) const;

  HostOrDevice where_;
  Index rows_ = 0;
  /// For each row, the number of its group or -1. It is null if there are no groups.
  SharedBuffer<int> group_of_;
  std::vector<int> first_rows_;
  /// For each row, its element of its group's y. It is null if all elements are 1.
  SharedBuffer<double> weights_;
  /// For each group, whether only the signs of its y are known. It is empty if `weights_` is null.
  std::vector<bool> has_only_signs_;
  SharedBuffer<double> diagonal_;
};

}  // namespace millrace::sparse::detail

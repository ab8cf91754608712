#pragma once

#include <millrace/solvers/options.hpp>

#include "solvers/sparse/balance.hpp"
#include "solvers/sparse/graph.hpp"

namespace millrace::sparse::detail {

/// The vectors y with yᵀA = 0 that the row sums and column sums of a matrix reveal. A x = b has a
/// solution only if y·b = 0 for each. Each y is zero outside its own *group* of rows.
class NullSpace {
 public:
  /// That of a regular matrix.
  NullSpace() = default;
  template <class T>
  NullSpace(const Site& where, const Crs<T>& a, const Balance& balance);

  /// `b` is at the site.
  /// \throws ArgumentError if it is so far outside the matrix's range that no x can meet `options`.
  void check_range(const millrace::detail::StridedArray& b, const SolveOptions& options) const;

 private:
  template <class T>
  void find_on_host(const Crs<T>& a);
  template <class T>
  void check_range_of(const millrace::detail::StridedArray& b, const SolveOptions& options) const;

  Site where_;
  Index rows_ = 0;
  /// For each row, the number of its group, or -1. Null if there is no group.
  Array<int> group_of_;
  /// Each group's first row.
  std::vector<int> first_rows_;
  /// The elements of the vectors. Null if all are 1.
  Array<double> weights_;
  /// The groups of whose weights only the signs are known. Empty if there is none.
  std::vector<bool> has_only_signs_;
  Array<double> diagonal_;
};

}  // namespace millrace::sparse::detail

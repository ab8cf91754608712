// The sparse solvers' argument checks that need no kernel. Each throws ArgumentError.
#pragma once

#include <millrace/solvers/detail/cg_steps.hpp>
#include <millrace/solvers/sparse/detail/solver_impl.hpp>
#include <optional>

namespace millrace::sparse::detail {

void check_options(const Relaxation& relaxation, const SetUp& set_up);
void check_shape(const ErasedMatrix& matrix);
void check_same_size(const ErasedMatrix& old, const ErasedMatrix& matrix);
void check_sweeps(Index sweeps);

/// Describes a singular group of rows on which b is not in the matrix's range.
struct Imbalance {
  Index first_row = 0;
  Index rows = 0;
  Index all_rows = 0;
  /// The mean of b over the group, if a solution requires that mean to be zero.
  std::optional<double> mean;
};

[[noreturn]] void throw_singular(const Imbalance& imbalance);

}  // namespace millrace::sparse::detail

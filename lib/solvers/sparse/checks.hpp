#pragma once

/// \file
/// The checks that need no kernel. Each throws ArgumentError.

#include <millrace/solvers/sparse/detail/engine.hpp>

namespace millrace::sparse::detail {

void check_options(const Relaxation& relaxation, const SetUp& set_up);
void check_shape(const Matrix& matrix);
void check_same_size(const Matrix& old, const Matrix& matrix);
void check_sweeps(Index sweeps);
void check_finite(double largest_b, double largest_x);

}  // namespace millrace::sparse::detail

#pragma once

/// \file
/// What can be refused without a look at the values. Each throws ArgumentError.

#include <millrace/solvers/sparse/detail/engine.hpp>

namespace millrace::sparse::detail {

void check_options(const Relaxation& relaxation, const SetUp& set_up);
void check_shape(const Matrix& matrix);
void check_same_size(const Matrix& old, const Matrix& matrix);
void check_sweeps(Index sweeps);

}  // namespace millrace::sparse::detail

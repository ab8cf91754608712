// Reads a `Matrix` from a Matrix Market file.
#pragma once

#include "solve/matrix.hpp"
#include "solve/matrix_market.hpp"

namespace millrace::linear {

/// Mirrors the entries of a symmetric file, and sums duplicates. If the result is no valid
/// `Matrix`, it throws with the row, counted from 1.
Matrix read_matrix(MarketFile file);

}  // namespace millrace::linear

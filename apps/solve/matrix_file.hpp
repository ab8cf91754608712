#pragma once

#include "solve/matrix.hpp"
#include "solve/matrix_market.hpp"

namespace millrace::linear {

/// Mirrors the entries of `file`, and sums duplicates. If they make no `Matrix`, it throws with the
/// row, counted from 1.
Matrix read_matrix(MarketFile file);

}  // namespace millrace::linear

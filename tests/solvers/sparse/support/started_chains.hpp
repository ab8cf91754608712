// Provides a sparse solve whose input is still to be written by chains on another executor.
#pragma once

#include <cstdint>

#include "solvers/sparse/support/crs.hpp"

namespace millrace::sparse::test {

enum class Call : std::uint8_t { solve, streamed_solve, cg };

/// Sets up a solver for `a`, and starts chains on another executor that double the matrix and
/// multiply `b` by 4. It then calls the solver while those chains are held back, and returns x.
Values solve_after_start(Call call, const Crs& a, const Values& b);

}  // namespace millrace::sparse::test

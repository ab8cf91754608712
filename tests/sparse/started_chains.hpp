#pragma once

#include <cstdint>

#include "sparse/crs.hpp"

namespace millrace::sparse::test {

enum class Call : std::uint8_t { solve, streamed_solve, cg };

/// Sets up for `a`. Then it starts a slow chain on another executor, which doubles the matrix and
/// multiplies `b` by 4, and solves without waiting for it. Returns x.
Values solve_after_start(Call call, const Crs& a, const Values& b);

}  // namespace millrace::sparse::test

// The Poisson problems of the multigrid benchmarks: f = 1, with a fixed border of zeros.
#pragma once

#include <array>
#include <millrace/core/index.hpp>

namespace millrace::perf {

struct PoissonCase {
  int rank = 3;
  /// The unknowns along each dimension.
  int n = 0;
  /// Whether a is a chequerboard of 5 blocks a side, with the values 1 and a million.
  bool has_jumps = false;
  /// The spacing along the first dimension. The others are 1.
  double first_spacing = 1;

  /// The indices count the border.
  [[nodiscard]] double conductivity(const std::array<Index, 3>& cell) const {
    Index blocks = 0;
    for (const Index i : cell) blocks += 5 * i / (n + 2);
    return has_jumps && blocks % 2 == 0 ? 1e6 : 1;
  }
};

}  // namespace millrace::perf

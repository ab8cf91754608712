// The Laplace problem of Pawsey's GPU lesson, a heated plate, with its known result.
#pragma once

#include <boost/test/unit_test.hpp>
#include <numeric>

#include "solvers/grid/support/plain_loop.hpp"

namespace millrace::test::solvers {

inline constexpr Index full_plate = 2048;
inline constexpr StencilKind plate_kind{2,     1,     false, false,
                                        false, false, false, Ordering::simultaneous};

/// A plate with `n` unknowns on each side. The field fills its block of memory.
inline Trial plate_of(Index n) {
  const Index side = n + 2;
  Trial trial{.kind = plate_kind,
              .extents = {side, side, 1},
              .field = std::vector<double>(side * side),
              .strides = {side, 1, 0},
              .block_size = side * side,
              .solves = true,
              .options = {.tolerance = 0.02, .measure = Measure::largest_change}};
  for (Index i = 0; i < side; ++i) {
    trial.field[(i * side) + n + 1] = trial.field[((n + 1) * side) + i] =
        128.0 * static_cast<double>(i) / static_cast<double>(n);
  }
  return trial;
}

/// The sum of the unknowns in some rows of the full plate. `rows` has a border around them.
inline double sum_of_unknowns(const std::vector<double>& rows) {
  constexpr Index side = full_plate + 2;
  double sum = 0;
  for (auto row = rows.begin() + side; row + side < rows.end(); row += side) {
    sum = std::accumulate(row + 1, row + 1 + full_plate, sum);
  }
  return sum;
}

inline void check_full_plate(const SolveReport& report, double sum) {
  BOOST_TEST(report.converged());
  BOOST_TEST(report.sweeps == 2247);
  BOOST_TEST(report.measure == 0.019996798623, boost::test_tools::tolerance(1e-10));
  BOOST_TEST(sum / (full_plate * full_plate) == 1.62029696980274,
             boost::test_tools::tolerance(1e-10));
}

}  // namespace millrace::test::solvers

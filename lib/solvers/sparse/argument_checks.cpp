// Checks the arguments of the sparse solvers on the host, and words their error messages.
#include "solvers/sparse/argument_checks.hpp"

#include <fmt/core.h>

#include <cmath>
#include <millrace/core/error.hpp>

namespace millrace::sparse::detail {
namespace {

/// A row number must fit in an int, even after it is rounded up to a multiple of 32.
constexpr Index max_rows = 2'000'000'000;

void check_square(Index rows, Index columns) {
  if (rows == columns) return;
  throw ArgumentError(fmt::format(
      "the matrix is not square: it has {} rows and {} columns, so {} {} has no diagonal entry",
      rows, columns, rows > columns ? "row" : "column", std::min(rows, columns)));
}

}  // namespace

void check_options(const Relaxation& relaxation, const SetUp& set_up) {
  if (const auto omega = relaxation.omega) {
    if (std::isnan(*omega) || *omega <= 0 || *omega >= 2) {
      throw ArgumentError(fmt::format("omega must be between 0 and 2, but is {}", *omega));
    }
    if (relaxation.method == Method::gauss_seidel && *omega != 1) {
      throw ArgumentError("Gauss-Seidel has an omega of 1; use Method::sor for another");
    }
  }
  if (set_up.tile_rows < 0) {
    throw ArgumentError(fmt::format("tile_rows must be at least 0, but is {}", set_up.tile_rows));
  }
  if (set_up.sweeps_per_pass < 0 || set_up.sweeps_per_pass > 1024) {
    throw ArgumentError(
        fmt::format("sweeps_per_pass must be from 0 to 1024, but is {}", set_up.sweeps_per_pass));
  }
}

void check_shape(const ErasedMatrix& matrix) {
  check_square(matrix.rows, matrix.columns);
  if (matrix.rows > max_rows) {
    throw ArgumentError(
        fmt::format("the matrix has {} rows, but may have at most {}", matrix.rows, max_rows));
  }
  const Index indices = matrix.indices.array.extents[0];
  if (matrix.values.array.extents[0] < indices) {
    throw ArgumentError(fmt::format("the matrix has {} column indices, but only {} values", indices,
                                    matrix.values.array.extents[0]));
  }
}

void check_same_size(const ErasedMatrix& old, const ErasedMatrix& matrix) {
  if (matrix.rows == old.rows) return;
  throw ArgumentError(fmt::format("the matrix has {} rows, but the solver was set up for {}",
                                  matrix.rows, old.rows));
}

void check_sizes(Index rows, Index columns, Index b, Index x) {
  check_square(rows, columns);
  if (b == rows && x == rows) return;
  throw ArgumentError(fmt::format("the matrix has {} rows, but {} has {}", rows,
                                  b != rows ? "b" : "x", b != rows ? b : x));
}

void throw_singular(const Imbalance& imbalance) {
  const std::string rows =
      imbalance.rows == imbalance.all_rows
          ? "its rows"
          : fmt::format("the {} rows that are connected to row {} (counted from 0)", imbalance.rows,
                        imbalance.first_row);
  const std::string cause =
      imbalance.mean
          ? fmt::format(
                "{} add up to zero, so the mean of b over them must be 0, but it is {:.3g}. "
                "Subtract that mean from b",
                rows, *imbalance.mean)
          : fmt::format("each of {} sums to zero, and the sources in b do not balance. Correct b",
                        rows);
  throw ArgumentError(
      fmt::format("the matrix is singular and b is not in its range, so there is no solution: {}, "
                  "or replace one "
                  "of these rows by a fixed value",
                  cause));
}

void check_unmapped(const ErasedMatrix& a, const Storage& b, const Storage& x) {
  for (const Storage* storage : {&x, &b, &a.values, &a.indices, &a.offsets}) {
    millrace::detail::check_unmapped(*storage,
                                     ", or use sparse::solve, which works on mapped data");
  }
}

void check_sweeps(Index sweeps) {
  if (sweeps < 0) throw ArgumentError(fmt::format("sweeps must be at least 0, but is {}", sweeps));
}

}  // namespace millrace::sparse::detail

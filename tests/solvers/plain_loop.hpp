#pragma once

/// \file
/// The oracle for exact schedules: random problems, and a serial loop that shares no code with the
/// solvers. Values are kept as doubles, which hold any float, with the last index fastest.

#include <array>
#include <functional>
#include <millrace/solvers/grid/options.hpp>
#include <millrace/solvers/options.hpp>
#include <string>

#include "support/random.hpp"

namespace millrace::test::solvers {

using Triple = std::array<Index, 3>;

/// The stencil that `Weighted` computes.
struct StencilKind {
  int rank;
  int radius;
  bool is_box;
  bool is_float;
  bool has_arrays;
  bool is_left;
  Ordering ordering;
};

struct Trial {
  StencilKind kind;
  /// With the borders, and 1 beyond the rank.
  Triple extents = {1, 1, 1};
  GridOptions grid = {};
  // NOLINTBEGIN(readability-redundant-member-init): g++ wants them.
  std::vector<double> field = {};
  std::vector<double> source = {};
  std::vector<double> coefficient = {};
  // NOLINTEND(readability-redundant-member-init)
  /// It keeps the sum of the weights below 1.
  double scale = 0;

  /// Where the field lies in a block of memory that has room for more.
  bool is_strided = false;
  Triple strides = {};
  Index first = 0;
  Index room = 0;

  /// Without `solves` it advances by `options.max_sweeps`.
  bool solves = false;
  SolveOptions options = {};
};

enum class Size : std::uint8_t { small, large };

Trial random_trial(Random& random, const StencilKind& kind, Size size);
std::vector<double> random_values(Random& random, Index count, double least, double most);
std::string describe(const Trial& trial);

/// For each cell, the one whose value it stands for.
std::vector<Index> originals(const Triple& extents, int rank, int radius, const Borders& borders);

/// `trial.field` after so many sweeps, with its borders filled.
std::vector<double> plain_loop(const Trial& trial, Index sweeps);

/// The block of memory in which `trial` places `field`.
std::vector<double> laid_out(const Trial& trial, const std::vector<double>& field);

/// Nothing if all bits agree.
std::string difference(const std::vector<double>& found, const std::vector<double>& expected);

/// NaN if either holds one.
double largest_distance(const std::vector<double>& a, const std::vector<double>& b);

/// Runs a trial on its block of memory, and returns the number of sweeps.
using Runner = std::function<Index(const Trial&, std::vector<double>& memory)>;

/// Exact schedules must give its bits, and asynchronous ones must reach its fixed point.
void check_against_plain_loop(const StencilKind& kind, const Runner& run);

}  // namespace millrace::test::solvers

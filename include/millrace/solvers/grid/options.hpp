#pragma once

/// \file
/// The options of a `GridSolver`: the order of updates, the borders, and the sizes of tiles.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <millrace/comm/ranks.hpp>
#include <vector>

namespace millrace {

/// The order in which a sweep updates the cells.
enum class Ordering : std::uint8_t {
  /// Every cell is computed from the values of the previous sweep.
  simultaneous,
  /// First all cells whose indices have an even sum, then the others. It needs a star of radius 1.
  red_black,
  /// One cell after another, by rising indices. It needs a star shape and a CPU.
  natural,
};

/// What the ghost cells around the unknowns hold. A field has as many layers of them as the radius.
enum class Border : std::uint8_t {
  /// The values that the caller put there.
  fixed,
  /// The mirror image of the unknowns: the first layer repeats the unknown beside it.
  reflecting,
  /// The unknowns at the other end.
  periodic,
};

/// The borders at the two ends of a dimension.
struct Sides {
  Border low;
  Border high;

  Sides(Border both) : low(both), high(both) {}  // NOLINT(google-explicit-constructor)
  Sides(Border at_low, Border at_high) : low(at_low), high(at_high) {}
};

/// One entry for all dimensions, or one for each.
struct Borders {
  std::vector<Sides> dimensions;

  Borders(Border all = Border::fixed) : dimensions{all} {}  // NOLINT(google-explicit-constructor)
  Borders(std::initializer_list<Sides> each) : dimensions(each) {}
};

/// Where a number is zero, the library chooses it. No number changes an exact schedule's result.
struct GridOptions {
  Borders borders = Border::fixed;
  /// The most sweeps that a tile takes while it is in cache or registers.
  int sweeps_per_pass = 0;
  /// The most cells that a tile has, in each of the field's dimensions.
  std::array<int, 3> tile = {};
  /// Whether a call first looks for input that is not finite, at the cost of one plain sweep.
  bool check_input = true;
  /// The most sweeps that a streamed field takes in one trip through the device, or that ranks take
  /// between two exchanges of halos.
  int depth = 0;
  /// With several ranks, the field is this rank's part of the grid, and all ranks make each call.
  Ranks ranks = {};  // NOLINT(readability-redundant-member-init): g++ wants it.
  /// Setting this to false promises that the update reads the field only through its Point, and
  /// reads each window at the same indices in every sweep. Without that promise, and where the
  /// library cannot prove it, sweeps check their indices and use no time tiles.
  bool check_reads = true;
};

}  // namespace millrace

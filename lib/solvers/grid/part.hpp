#pragma once

#include <array>
#include <millrace/solvers/grid/detail/engine.hpp>

#include "solvers/team.hpp"

namespace millrace::detail::grid {

/// The two ends of a range of layers.
enum Side : std::uint8_t { low, high };
inline constexpr std::array both_sides{low, high};

/// The layers of a grid that this process has. A layer is all cells with one index along the
/// slowest axis.
///
/// Around a period, the numbers of layers go on past the ends of the grid.
struct Part {
  static constexpr int nobody = -1;

  /// That of all ranks.
  Domain grid;
  int rank = 1;
  /// The field's first index is its fastest.
  bool left = false;
  /// Its unknowns, and the fewest layers of them on any rank.
  IntInterval own = {};
  int thinnest = 0;
  /// The ranks beyond its ends. Around a period that may be this one.
  std::array<int, 2> neighbour = {nobody, nobody};

  /// The dimension and the axis along which layers are counted.
  [[nodiscard]] int dimension() const { return left ? rank - 1 : 0; }
  [[nodiscard]] int cut() const { return rank == 1 ? 2 : 0; }
  [[nodiscard]] const Axis& axis() const { return grid[cut()]; }
  [[nodiscard]] int reach() const { return axis().reach; }
  [[nodiscard]] bool has(Side side) const { return neighbour[side] != nobody; }

  /// Its unknowns, and so many more layers towards each neighbour.
  [[nodiscard]] IntInterval widened(int by) const {
    return {own.begin - (has(low) ? by : 0), own.end + (has(high) ? by : 0)};
  }
  /// The same with the border where there is no neighbour.
  [[nodiscard]] IntInterval held(int halo) const {
    return {own.begin - (has(low) ? halo : reach()), own.end + (has(high) ? halo : reach())};
  }
  /// Whether a period closes at that end.
  [[nodiscard]] bool has_seam(Side side) const {
    const IntInterval all = axis().unknowns();
    return axis().wraps() && (side == low ? own.begin == all.begin : own.end == all.end);
  }

  /// In units of so many bytes.
  [[nodiscard]] PerAxis<Index> strides_of(const StridedArray& array, Index unit) const;
  [[nodiscard]] Values values_of(const StridedArray& array) const {
    return {array.data, strides_of(array, array.element_bytes)};
  }
};

/// All ranks call it.
/// \throws ArgumentError if the field and the options do not suit each other, or those of another
/// rank.
Part part_of(Team& team, const Storage& field, const Kind& kind, const GridOptions& options);

}  // namespace millrace::detail::grid

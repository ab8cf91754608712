// The share of a grid that one MPI rank owns. A single process owns all of it.
#pragma once

#include <array>
#include <millrace/solvers/grid/detail/solver_impl.hpp>

#include "comm/rank_group.hpp"

namespace millrace::detail::grid {

/// The two ends of a range of layers.
enum Side : std::uint8_t { low, high };
inline constexpr std::array both_sides{low, high};

/// A range of layers. A layer is all cells with one index along the slowest axis. If that axis is
/// periodic, the numbers of halo layers continue past the ends of the grid.
struct Subdomain {
  static constexpr int nobody = -1;

  /// The whole grid, and its number of dimensions.
  Domain grid;
  int rank = 1;
  /// The field's first index is its fastest.
  bool left = false;
  /// This rank's layers of unknowns, and the fewest such layers on any rank.
  IntInterval own = {};
  int thinnest = 0;
  /// The MPI ranks at the two ends. With a periodic border, one may be this rank itself.
  std::array<int, 2> neighbour = {nobody, nobody};

  /// The dimension and the axis along which layers are counted.
  [[nodiscard]] int dimension() const { return left ? rank - 1 : 0; }
  [[nodiscard]] int split_axis() const { return rank == 1 ? 2 : 0; }
  [[nodiscard]] const Axis& axis() const { return grid[split_axis()]; }
  [[nodiscard]] int radius() const { return axis().radius; }
  [[nodiscard]] bool has_neighbour(Side side) const { return neighbour[side] != nobody; }

  /// This rank's unknowns, and `by` more layers towards each neighbour.
  [[nodiscard]] IntInterval widened(int by) const {
    return {own.begin - (has_neighbour(low) ? by : 0), own.end + (has_neighbour(high) ? by : 0)};
  }
  /// The unknowns, with `halo` layers towards each neighbour and the border where there is none.
  [[nodiscard]] IntInterval stored(int halo) const {
    return {own.begin - (has_neighbour(low) ? halo : radius()),
            own.end + (has_neighbour(high) ? halo : radius())};
  }
  /// Whether that end is a seam: the place where a periodic axis wraps around.
  [[nodiscard]] bool has_seam(Side side) const {
    const IntInterval all = axis().unknowns();
    return axis().wraps() && (side == low ? own.begin == all.begin : own.end == all.end);
  }

  /// The strides of `array` along z, y and x, in multiples of `unit` bytes.
  [[nodiscard]] PerAxis<Index> strides_of(const StridedArray& array, Index unit) const;
  [[nodiscard]] FieldRef values_of(const StridedArray& array) const {
    return {array.data, strides_of(array, array.element_bytes)};
  }
};

/// All ranks must call this.
/// \throws ArgumentError if the field and the options do not suit each other, or those of another
/// rank.
Subdomain make_subdomain(RankGroup& group, const Storage& field, const StencilInfo& info,
                         const GridOptions& options);

}  // namespace millrace::detail::grid

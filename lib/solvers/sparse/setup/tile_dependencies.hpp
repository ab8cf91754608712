// The order in which asynchronous tiles are visited, and the neighbours for which each one waits.
#pragma once

#include "solvers/sparse/setup/matrix_analysis.hpp"

namespace millrace::sparse::detail {

/// Tiles that an entry couples are neighbours. They must not run at once, or each would undo the
/// other's over-relaxation. `order` keeps neighbours far apart, so that a tile seldom has to wait.
struct TileDependencies {
  static constexpr int max_neighbours = 64;

  SharedBuffer<int> order;
  /// Of two neighbours, the one with the lower colour comes first.
  SharedBuffer<int> colours;
  /// `max_neighbours` elements for each tile. An unused element holds the tile's own number.
  SharedBuffer<int> neighbours;
  /// The visits that each tile has finished in this launch, and then the total number begun.
  SharedBuffer<int> progress;
};

/// Returns nothing if a tile has more than `max_neighbours` neighbours.
std::optional<TileDependencies> find_tile_dependencies(const HostOrDevice& where,
                                                       const Graph& graph,
                                                       const MatrixProperties& properties,
                                                       const Partition& tiles);

}  // namespace millrace::sparse::detail

#pragma once

#include "solvers/sparse/survey.hpp"

namespace millrace::sparse::detail {

/// An order for tiles, in which those that share an entry are far apart. A tile waits only for
/// these neighbours. Two that ran at once would each undo the other's over-relaxation.
struct Turns {
  static constexpr int most_neighbours = 64;

  Array<int> order;
  /// Of two neighbours, the one with the lower colour comes first.
  Array<int> colours;
  /// For each tile `most_neighbours` places. One that is not needed has the tile itself.
  Array<int> neighbours;
  /// The passes that each tile has finished in a launch, and then the number of turns begun.
  Array<int> progress;
};

/// Nothing if a tile has too many neighbours.
std::optional<Turns> find_turns(const Site& where, const Graph& graph, const Survey& properties,
                                const Partition& tiles);

}  // namespace millrace::sparse::detail

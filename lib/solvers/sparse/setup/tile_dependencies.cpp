// Builds the graph of neighbouring tiles, and colours it to find the order of their visits.
#include "solvers/sparse/setup/tile_dependencies.hpp"

#include "solvers/sparse/setup/colouring.hpp"

namespace millrace::sparse::detail {
namespace {

constexpr int table_size = TileDependencies::max_neighbours;

struct FindNeighbours {
  Graph graph;
  PartitionView tile_of;
  int* neighbours;
  bool is_symmetric;

  /// Adds `neighbour` to the hash table of the tile `owner`. Returns false if the table is full.
  [[nodiscard]] KOKKOS_FUNCTION bool insert(int owner, int neighbour) const {
    const std::uint64_t start = hash64(neighbour);
    for (int probe = 0; probe < table_size; ++probe) {
      int* place = neighbours + (Index{owner} * table_size) + ((start + probe) % table_size);
      int there = load_relaxed(place);
      if (there == owner) there = Kokkos::atomic_compare_exchange(place, owner, neighbour);
      if (there == owner || there == neighbour) return true;
    }
    return false;
  }

  KOKKOS_FUNCTION void operator()(Index row, MaxValue<int>& overflow) const {
    const int tile = tile_of(row);
    graph.neighbours(row, [&](Index column) {
      const int other = tile_of(column);
      if (other == tile || overflow.value > 0) return;
      if (!insert(tile, other) || (!is_symmetric && !insert(other, tile))) overflow.add(1);
    });
  }
};

}  // namespace

std::optional<TileDependencies> find_tile_dependencies(const HostOrDevice& where,
                                                       const Graph& graph,
                                                       const MatrixProperties& properties,
                                                       const Partition& tiles) {
  const Index count = tiles.count;
  const OwnedGraph tile_graph{count, count * table_size, where.array<Index>(count + 1),
                              where.array<int>(count * table_size)};
  Index* offsets = tile_graph.offsets.get();
  int* neighbours = tile_graph.columns.get();
  where.each(
      "millrace::no_neighbours", (count * table_size) + 1, KOKKOS_LAMBDA(Index place) {
        if (place % table_size == 0) offsets[place / table_size] = place;
        if (place < count * table_size) neighbours[place] = place / table_size;
      });
  const FindNeighbours find{graph, PartitionView(tiles), neighbours, properties.symmetric_pattern};
  if (where.reduce<MaxValue<int>>("millrace::meet", graph.rows, find).value > 0)
    return std::nullopt;

  const Partition colours = greedy_colours(where, tile_graph.graph());
  const std::vector<int> colour_of = where.download(colours.part_of.get(), count);
  std::vector<int> order;
  order.reserve(count);
  for (int colour = 0; colour < colours.count; ++colour) {
    for (int tile = 0; tile < count; ++tile) {
      if (colour_of[tile] == colour) order.push_back(tile);
    }
  }
  return TileDependencies{where.upload(order), colours.part_of, tile_graph.columns,
                          where.array<int>(count + 1)};
}

}  // namespace millrace::sparse::detail

#include "solvers/sparse/turns.hpp"

#include "solvers/sparse/colouring.hpp"

namespace millrace::sparse::detail {
namespace {

constexpr int places = Turns::most_neighbours;

struct MeetNeighbours {
  Graph graph;
  Parts tile_of;
  int* neighbours;
  bool is_symmetric;

  /// Each tile has a hash table. Returns whether there was room.
  [[nodiscard]] KOKKOS_FUNCTION bool note(int host, int guest) const {
    const std::uint64_t start = scramble(guest);
    for (int probe = 0; probe < places; ++probe) {
      int* place = neighbours + (Index{host} * places) + ((start + probe) % places);
      int there = load_shared(place);
      if (there == host) there = Kokkos::atomic_compare_exchange(place, host, guest);
      if (there == host || there == guest) return true;
    }
    return false;
  }

  KOKKOS_FUNCTION void operator()(Index row, Most<int>& overflow) const {
    const int tile = tile_of(row);
    graph.neighbours(row, [&](Index column) {
      const int other = tile_of(column);
      if (other == tile || overflow.value > 0) return;
      if (!note(tile, other) || (!is_symmetric && !note(other, tile))) overflow.add(1);
    });
  }
};

}  // namespace

std::optional<Turns> find_turns(const Site& site, const Graph& graph, const Survey& survey,
                                const Partition& tiles) {
  const Index count = tiles.count;
  const OwnGraph meetings{count, count * places, site.array<Index>(count + 1),
                          site.array<int>(count * places)};
  Index* offsets = meetings.offsets.get();
  int* neighbours = meetings.columns.get();
  site.each(
      "millrace::no_neighbours", (count * places) + 1, KOKKOS_LAMBDA(Index place) {
        if (place % places == 0) offsets[place / places] = place;
        if (place < count * places) neighbours[place] = place / places;
      });
  const MeetNeighbours meet{graph, Parts(tiles), neighbours, survey.symmetric_pattern};
  if (site.reduce<Most<int>>("millrace::meet", graph.rows, meet).value > 0) return std::nullopt;

  const Partition colours = greedy_colours(site, meetings.graph());
  const std::vector<int> colour_of = site.download(colours.part_of.get(), count);
  std::vector<int> order;
  order.reserve(count);
  for (int colour = 0; colour < colours.count; ++colour) {
    for (int tile = 0; tile < count; ++tile) {
      if (colour_of[tile] == colour) order.push_back(tile);
    }
  }
  return Turns{site.upload(order), colours.part_of, meetings.columns, site.array<int>(count + 1)};
}

}  // namespace millrace::sparse::detail

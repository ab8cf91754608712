// Partitions the rows of a matrix into runs, compact tiles or bands.
#include "solvers/sparse/setup/partitioning.hpp"

#include <KokkosGraph_RCM.hpp>

#include "core/arithmetic.hpp"

namespace millrace::sparse::detail {
namespace {

using millrace::detail::ceil_div;

/// The round in which a tile reached a row, times `max_tiles`, plus that tile. The lowest wins.
using Claim = std::uint32_t;
constexpr Claim max_tiles = 1U << 24U;
constexpr Claim max_rounds = 254;
constexpr Claim unclaimed = ~Claim{0};

struct GrowTiles {
  Graph graph;
  Claim* claims;
  Claim round;
  /// Tiles do not grow through longer rows, which would give them a large part of the matrix.
  Index longest;

  KOKKOS_FUNCTION void operator()(Index row, int& front) const {
    const Claim own = load_relaxed(&claims[row]);
    if (own / max_tiles != round || graph.length(row) > longest) return;
    ++front;
    const Claim next = own + max_tiles;
    graph.neighbours(row, [&](Index column) {
      if (next < load_relaxed(&claims[column])) Kokkos::atomic_min(&claims[column], next);
    });
  }
};

/// Kokkos Kernels' RCM numbers a row once for each duplicate entry, and overruns its queue.
void drop_duplicates(OwnedGraph& graph) {
  Index* offsets = graph.offsets.get();
  int* columns = graph.columns.get();
  std::vector<int> seen_in(graph.rows, -1);
  graph.entries = 0;

  for (int row = 0; row < graph.rows; ++row) {
    // Without sorting, the result would depend on the order in which threads wrote the entries.
    std::sort(columns + offsets[row], columns + offsets[row + 1]);
    for (Index k = std::exchange(offsets[row], graph.entries); k < offsets[row + 1]; ++k) {
      if (std::exchange(seen_in[columns[k]], row) != row) columns[graph.entries++] = columns[k];
    }
  }
  offsets[graph.rows] = graph.entries;
}

/// Whether the matrix is periodic, so that its bands should pair row i with row `rows - 1 - i`.
bool folds(const MatrixProperties& properties) {
  return 2 * properties.cyclic_bandwidth < properties.bandwidth;
}

}  // namespace

Partition runs(const HostOrDevice& where, Index rows, Index size) {
  if (rows <= size) return {};
  Partition result{ceil_div(rows, size), where.array<int>(rows)};
  int* run_of = result.part_of.get();
  const int length = size;
  where.each("millrace::runs", rows, KOKKOS_LAMBDA(int row) { run_of[row] = row / length; });
  return result;
}

// Each tile grows breadth first from a random row of one run. Unreached rows stay in their run.
Partition compact_tiles(const HostOrDevice& where, const Graph& graph,
                        const MatrixProperties& properties, Index size) {
  const Index rows = graph.rows;
  size = std::max<Index>(size, ceil_div(rows, max_tiles));
  if (rows <= size || size >= 16 * properties.cyclic_bandwidth) return runs(where, rows, size);

  const SharedBuffer<Claim> array = where.array<Claim>(rows);
  Claim* claims = array.get();
  const Index tiles = ceil_div(rows, size);
  where.each("millrace::no_tiles", rows, KOKKOS_LAMBDA(Index row) { claims[row] = unclaimed; });
  where.each(
      "millrace::seed_tiles", tiles, KOKKOS_LAMBDA(Index tile) {
        const Index first = tile * size;
        claims[first + (hash64(tile) % Kokkos::min(size, rows - first))] = tile;
      });
  GrowTiles grow{graph, claims, 0, 64 + (16 * graph.entries / rows)};
  while (grow.round < max_rounds && where.reduce<int>("millrace::grow_tiles", rows, grow) > 0) {
    ++grow.round;
  }
  where.each(
      "millrace::name_tiles", rows, KOKKOS_LAMBDA(Index row) {
        claims[row] = claims[row] == unclaimed ? row / size : claims[row] % max_tiles;
      });
  return {tiles, std::reinterpret_pointer_cast<int>(array)};
}

Index band_rows(const MatrixProperties& properties, Index size) {
  return std::max(size, folds(properties) ? 2 * properties.cyclic_bandwidth : properties.bandwidth);
}

Partition bands(const HostOrDevice& where, Index rows, const MatrixProperties& properties,
                Index size) {
  size = band_rows(properties, size);
  if (!folds(properties) || rows <= size) return runs(where, rows, size);
  const int half = ceil_div(size, 2);
  Partition result{ceil_div(ceil_div(rows, 2), half), where.array<int>(rows)};
  int* band_of = result.part_of.get();
  const int last = rows - 1;
  where.each(
      "millrace::bands", rows,
      KOKKOS_LAMBDA(int row) { band_of[row] = Kokkos::min(row, last - row) / half; });
  return result;
}

Partition renumbered_bands(const Graph& graph, const MatrixProperties& properties, Index size) {
  const HostOrDevice host;
  OwnedGraph copy =
      properties.symmetric_pattern ? copy_to_host(host, graph) : symmetrise(host, graph);
  drop_duplicates(copy);
  using Offsets = Kokkos::View<Index*, Kokkos::HostSpace>;
  using Rows = Kokkos::View<int*, Kokkos::HostSpace>;
  const Rows order = KokkosGraph::Experimental::graph_rcm<HostExec, Offsets, Rows, Rows>(
      Offsets(copy.offsets.get(), graph.rows + 1), Rows(copy.columns.get(), copy.entries));
  const int* number = order.data();
  const auto bandwidth = host.reduce<MaxValue<Index>>(
      "millrace::bandwidth", graph.rows, KOKKOS_LAMBDA(Index row, MaxValue<Index> & most) {
        graph.neighbours(
            row, [&](Index column) { most.add(Kokkos::abs(number[row] - number[column])); });
      });
  size = std::max(size, bandwidth.value);
  Partition result{ceil_div(graph.rows, size), host.array<int>(graph.rows)};
  int* band_of = result.part_of.get();
  host.each(
      "millrace::bands", graph.rows,
      KOKKOS_LAMBDA(Index row) { band_of[row] = number[row] / size; });
  return result;
}

}  // namespace millrace::sparse::detail

// Colours the rows: with two colours by union-find if possible, otherwise by Jones-Plassmann.
#include "solvers/sparse/setup/colouring.hpp"

namespace millrace::sparse::detail {
namespace {

/// A row's union-find parent, never a later row, times 2, plus 1 if their colours differ.
using Link = std::uint32_t;

void link_to_roots(const HostOrDevice& where, Index rows, Link* links) {
  where.each(
      "millrace::link_to_roots", rows, KOKKOS_LAMBDA(Index row) {
        Link link = load_relaxed(&links[row]);
        for (;;) {
          const Link next = load_relaxed(&links[link / 2]);
          if (next / 2 == link / 2) return;
          link = next ^ (link % 2);
          // Storing each step shortens the path for other threads that pass through this row.
          store_relaxed(&links[row], link);
        }
      });
}

enum class Trees : std::uint8_t { complete, joined, odd_cycle };

Trees join_trees(const HostOrDevice& where, const Graph& graph, Link* links) {
  const auto outcome = where.reduce<MaxValue<int>>(
      "millrace::join_trees", graph.rows, KOKKOS_LAMBDA(Index row, MaxValue<int> & worst) {
        const Link own = load_relaxed(&links[row]);
        graph.neighbours(row, [&](Index column) {
          const Link other = load_relaxed(&links[column]);
          if (own == other) worst.add(static_cast<int>(Trees::odd_cycle));
          if (own / 2 == other / 2) return;
          Link* root = &links[Kokkos::max(own, other) / 2];
          const Link link = (Kokkos::min(own, other) / 2 * 2) + ((own + other + 1) % 2);
          if (link < load_relaxed(root)) Kokkos::atomic_min(root, link);
          worst.add(static_cast<int>(Trees::joined));
        });
      });
  return static_cast<Trees>(outcome.value);
}

/// Finds a two-colouring if there is one. The lowest row of each component gets colour 0.
std::optional<Partition> two_colours(const HostOrDevice& where, const Graph& graph) {
  const SharedBuffer<Link> forest = where.array<Link>(graph.rows);
  Link* links = forest.get();
  where.each(
      "millrace::plant_trees", graph.rows, KOKKOS_LAMBDA(Index row) {
        // Any earlier neighbour can be the parent, and in a sorted row the first column is one.
        Index parent = row;
        const Index end = graph.offsets[row + 1];
        for (Index k = graph.offsets[row]; k < end && parent == row; ++k)
          parent = Kokkos::min(row, graph.columns[k]);
        links[row] = (2 * parent) + (parent < row ? 1 : 0);
      });
  for (Trees trees = Trees::joined; trees == Trees::joined;) {
    link_to_roots(where, graph.rows, links);
    trees = join_trees(where, graph, links);
    if (trees == Trees::odd_cycle) return std::nullopt;
  }
  where.each("millrace::two_colours", graph.rows, KOKKOS_LAMBDA(Index row) { links[row] %= 2; });
  return Partition{2, std::reinterpret_pointer_cast<int>(forest)};
}

struct Round {
  Index waiting = 0;
  MaxValue<int> colours;

  KOKKOS_FUNCTION void operator+=(const Round& other) {
    waiting += other.waiting;
    colours += other.colours;
  }
};

/// One round of Jones-Plassmann: a row takes the lowest free colour once its neighbours of higher
/// random priority have theirs. The result is that of one serial order, however threads run.
struct TakeColour {
  static constexpr int none = -1;
  Graph graph;
  int* colours;

  KOKKOS_FUNCTION void operator()(Index row, Round& round) const {
    if (load_relaxed(&colours[row]) != none) return;
    const std::uint64_t rank = hash64(row);
    const Index end = graph.offsets[row + 1];
    for (int first = 0;; first += 64) {
      std::uint64_t taken = 0;
      for (Index k = graph.offsets[row]; k < end; ++k) {
        const Index column = graph.columns[k];
        if (hash64(column) <= rank) continue;
        const int colour = load_relaxed(&colours[column]);
        if (colour == none) {
          ++round.waiting;
          return;
        }
        const auto bit = static_cast<unsigned>(colour - first);
        if (bit < 64) taken |= std::uint64_t{1} << bit;
      }
      if (~taken == 0) continue;
      const int colour = first + Kokkos::countr_one(taken);
      store_relaxed(&colours[row], colour);
      round.colours.add(colour + 1);
      return;
    }
  }
};

Partition colour_here(const HostOrDevice& where, const Graph& graph,
                      const MatrixProperties& properties) {
  if (auto two = two_colours(where, graph)) return *two;
  return greedy_colours(where,
                        properties.symmetric_pattern ? graph : symmetrise(where, graph).graph());
}

}  // namespace

Partition greedy_colours(const HostOrDevice& where, const Graph& symmetric) {
  Partition result{1, where.array<int>(symmetric.rows)};
  int* colours = result.part_of.get();
  where.each(
      "millrace::no_colours", symmetric.rows,
      KOKKOS_LAMBDA(Index row) { colours[row] = TakeColour::none; });
  for (Round round{1, {}}; round.waiting > 0;) {
    round = where.reduce<Round>("millrace::colour", symmetric.rows, TakeColour{symmetric, colours});
    result.count = std::max<Index>(result.count, round.colours.value);
  }
  return result;
}

Partition few_colours(const HostOrDevice& where, const Graph& graph,
                      const MatrixProperties& properties) {
  if (properties.bandwidth == 0) return {};
  // One thread reads a long row in every round, and a single GPU thread is slow.
  if (!where.on_host() && properties.longest_row > 512) {
    const HostOrDevice host;
    const Partition found = colour_here(host, copy_to_host(where, graph).graph(), properties);
    return {found.count, where.upload(host.download(found.part_of.get(), graph.rows))};
  }
  return colour_here(where, graph, properties);
}

Partition natural_colours(const HostOrDevice& where, const Graph& graph) {
  if (graph.rows == 0) return {};
  const OwnedGraph copy = where.on_host() ? OwnedGraph{} : copy_to_host(where, graph);
  const Graph on_host = where.on_host() ? graph : copy.graph();
  std::vector<int> levels(graph.rows);
  const auto follow = [&](Index earlier, Index later) {
    if (earlier < later) levels[later] = std::max(levels[later], levels[earlier] + 1);
  };
  for (Index row = 0; row < graph.rows; ++row) {
    const Index begin = on_host.offsets[row];
    const Index end = on_host.offsets[row + 1];
    for (Index k = begin; k < end; ++k) follow(on_host.columns[k], row);
    for (Index k = begin; k < end; ++k) follow(row, on_host.columns[k]);
  }
  return {*std::max_element(levels.begin(), levels.end()) + 1, where.upload(levels)};
}

}  // namespace millrace::sparse::detail

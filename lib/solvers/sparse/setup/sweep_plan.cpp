// Chooses the colouring and the blocks of rows for a schedule, a matrix and an execution space.
#include "solvers/sparse/setup/sweep_plan.hpp"

#include "backend/host/topology.hpp"
#include "solvers/sparse/setup/colouring.hpp"
#include "solvers/sparse/setup/omega.hpp"
#include "solvers/sparse/setup/partitioning.hpp"
#include "solvers/sparse/sweeps/tile_sweeps.hpp"

namespace millrace::sparse::detail {
namespace {

constexpr Index max_natural_rows = 1024;
/// With more colours than this, a band would have no rows of most colours.
constexpr Index max_band_colours = 64;
/// Up to this many rows, a vector stays in cache however the rows are numbered.
constexpr Index cached_rows = Index{1} << 17U;

/// A block has a start for each colour, so smaller blocks would make that table exceed a vector.
Index at_least(Index size, const Partition& colours) { return std::max(size, colours.count); }

Partition skew_by_colour(const HostOrDevice& where, Index rows, const Partition& blocks,
                         const Partition& colours) {
  int* block_of = blocks.part_of.get();
  const PartitionView colour(colours);
  where.each("millrace::skew", rows, KOKKOS_LAMBDA(Index row) { block_of[row] += colour(row); });
  return {blocks.count + colours.count - 1, blocks.part_of};
}

class SweepPlanner {
 public:
  SweepPlanner(const HostOrDevice& where, const Graph& graph, const MatrixProperties& properties,
               const SetupOptions& options)
      : where_(where), graph_(graph), properties_(properties), options_(options) {
    const Relaxation& relaxation = options.relaxation;
    const bool is_natural =
        relaxation.order == Order::natural ||
        (relaxation.order == Order::automatic && graph.rows <= max_natural_rows);
    if (is_natural && is_exact(options.set_up.schedule)) order_ = Order::natural;
    if (relaxation.method == Method::jacobi) return;
    colours_ = order_ == Order::natural ? natural_colours(where, graph)
                                        : few_colours(where, graph, properties);
  }

  [[nodiscard]] SweepPlan run() const {
    if (options_.stream_bytes > 0) return for_streaming();
    if (options_.set_up.schedule == Schedule::async_tiled && tiles_pay_off()) return for_tiles();
    if (!is_exact(options_.set_up.schedule)) return for_blocks();
    return for_exact();
  }

 private:
  [[nodiscard]] Index mean_width() const {
    return graph_.entries / std::max<Index>(graph_.rows, 1);
  }
  [[nodiscard]] Index row_bytes() const {
    return (mean_width() * (4 + options_.value_bytes)) + (2 * options_.value_bytes);
  }
  [[nodiscard]] Index tile_rows(Index otherwise) const {
    const Index wanted = options_.set_up.tile_rows;
    return at_least(wanted > 0 ? std::min(wanted, graph_.rows) : otherwise, colours_);
  }
  [[nodiscard]] Index sweeps_per_pass(Index otherwise) const {
    return options_.set_up.sweeps_per_pass > 0 ? options_.set_up.sweeps_per_pass : otherwise;
  }
  [[nodiscard]] bool is_scattered() const {
    return properties_.scattered && graph_.rows > cached_rows;
  }
  /// A large omega targets errors much wider than a tile, and stale neighbours undo its benefit.
  [[nodiscard]] bool tiles_pay_off() const {
    return options_.set_up.sweeps_per_pass > 0 ||
           omega_for(options_.relaxation, properties_, graph_.rows) <= 1.6;
  }
  [[nodiscard]] SweepPlan with(BlockingScheme scheme, const Partition& blocks, Index sweeps = 1,
                               const Partition& groups = {}) const {
    return {scheme, order_, permute_rows(where_, graph_, blocks, colours_, groups), sweeps};
  }

  [[nodiscard]] SweepPlan for_exact() const {
    const Index size = band_rows(properties_, tile_rows(16384));
    const bool pays_off = graph_.rows >= 16 * size && colours_.count <= 8;
    if (where_.on_host() && (pays_off || options_.set_up.sweeps_per_pass > 1) &&
        colours_.count <= max_band_colours) {
      // Between two uses of an entry, each phase (one colour of one sweep) reads two bands.
      const Index cache = (where_.concurrency() * millrace::detail::l2_cache_bytes()) +
                          (millrace::detail::l3_cache_bytes() / 4);
      const Index fit = cache / (2 * colours_.count * size * row_bytes());
      return with(BlockingScheme::wavefront, bands(where_, graph_.rows, properties_, size),
                  sweeps_per_pass(std::clamp<Index>(fit, 1, 8)));
    }
    if (!is_scattered()) return with(BlockingScheme::single_block, {});
    return with(BlockingScheme::single_block, {}, 1,
                compact_tiles(where_, graph_, properties_, at_least(4096, colours_)));
  }

  [[nodiscard]] SweepPlan for_blocks() const {
    const Index size = tile_rows(where_.on_host() ? 8192 : 1024 * colours_.count);
    return with(BlockingScheme::async_blocks, is_scattered()
                                                  ? compact_tiles(where_, graph_, properties_, size)
                                                  : runs(where_, graph_.rows, size));
  }

  [[nodiscard]] SweepPlan for_tiles() const {
    // A row needs one 32-bit word for each off-diagonal entry, and two for its vectors.
    const Index fit = where_.on_host() ? 4096 : device_tile_bytes() / (4 * (mean_width() + 1));
    const Partition tiles =
        compact_tiles(where_, graph_, properties_, tile_rows(std::max(fit, 64 * colours_.count)));
    const std::optional<TileDependencies> dependencies =
        find_tile_dependencies(where_, graph_, properties_, tiles);
    // If a tile has that many neighbours, too few of its entries lie inside it to gain from tiling.
    if (!dependencies) return with(BlockingScheme::async_blocks, tiles);
    const Index sweeps = options_.relaxation.method == Method::sor ? 4 : 6;
    SweepPlan result = with(BlockingScheme::async_tiles, tiles, sweeps_per_pass(sweeps));
    result.dependencies = *dependencies;
    return result;
  }

  /// Colour c of a band is stored c blocks later, after the rows of the next band that it needs.
  [[nodiscard]] SweepPlan for_streaming() const {
    if (colours_.count > max_band_colours) return with(BlockingScheme::streamed, {});
    const Index size = tile_rows(std::clamp<Index>(
        options_.stream_bytes / (256 * colours_.count * row_bytes()), 64, Index{1} << 18U));
    const Partition blocks = band_rows(properties_, 0) > std::max(size, graph_.rows / 8)
                                 ? renumbered_bands(graph_, properties_, size)
                                 : bands(where_, graph_.rows, properties_, size);
    if (blocks.count == 1) return with(BlockingScheme::streamed, {});
    return with(BlockingScheme::streamed, skew_by_colour(where_, graph_.rows, blocks, colours_));
  }

  HostOrDevice where_;
  Graph graph_;
  MatrixProperties properties_;
  SetupOptions options_;
  Order order_ = Order::multicolour;
  Partition colours_;
};

}  // namespace

bool have_same_plan(Schedule one, Schedule other) {
  return one == other || (is_exact(one) && is_exact(other));
}

SweepPlan plan_sweeps(const HostOrDevice& where, const Graph& graph,
                      const MatrixProperties& properties, const SetupOptions& options) {
  return SweepPlanner(where, graph, properties, options).run();
}

}  // namespace millrace::sparse::detail

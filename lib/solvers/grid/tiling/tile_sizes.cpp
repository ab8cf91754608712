// The heuristics that size tiles for the caches of a CPU and the blocks of a GPU.
#include "solvers/grid/tiling/tile_sizes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "backend/host/topology.hpp"
#include "core/arithmetic.hpp"

namespace millrace::detail::grid {
namespace {

int parts_of(Index length, Index part) { return static_cast<int>(ceil_div(length, part)); }

Tiling cut(const TilingConfig& config, const PerAxis<int>& tile, const PerAxis<int>& overlap = {}) {
  Tiling tiling{.tile = tile,
                .count = {},
                .overlap = overlap,
                .origin = config.origin,
                .region = config.region};
  for (int a = 0; a < 3; ++a) tiling.count[a] = parts_of(config.length(a), tile[a]);
  return tiling;
}

/// The side of the fewest equal tiles that cover `length`, if none may be longer than `most`.
int even_side(int length, Index most) {
  return parts_of(length, parts_of(length, std::max<Index>(most, 1)));
}

int bounded(int value, int bound) { return bound > 0 ? std::min(value, bound) : value; }

/// The substeps in a pass: whole sweeps, within `most` substeps and `sweeps` sweeps.
int substeps_for(const TilingConfig& config, int most, Index sweeps) {
  const int each = config.substeps_per_sweep();
  return each *
         static_cast<int>(std::min<Index>(bounded(most / each, config.sweeps_per_pass), sweeps));
}

/// An exact tile computes all cells that its own depend on. An asynchronous one overlaps by a third
/// of that, from which nearly all of the influence comes.
PerAxis<int> overlap_for(const Domain& domain, int substeps, bool exact) {
  const int depth = exact ? substeps - 1 : (substeps - 1) / 3;
  return {depth * domain.z.radius, depth * domain.y.radius, depth * domain.x.radius};
}

/// The tile length along z with which `slots` workers finish `columns` columns of tiles soonest.
/// Each tile costs `start` extra planes, and some workers are idle in the last round.
int planes_for(const TilingConfig& config, Index columns, Index slots, int start,
               bool favours_short = false) {
  const double idle = favours_short ? 4 : 0.5;
  const int length = config.length(0);
  int best = length;
  double least = std::numeric_limits<double>::infinity();
  for (Index rounds = 1; rounds <= 64; ++rounds) {
    const int planes = parts_of(length, std::max<Index>(1, rounds * slots / columns));
    const auto taken = static_cast<double>(ceil_div(parts_of(length, planes) * columns, slots));
    const double time = (taken + idle) * (planes + start);
    if (time < least) best = planes;
    least = std::min(least, time);
  }
  return bounded(best, config.tile.z);
}

/// The substeps of a CPU's time tile. If a tile's side is less than about four overlaps, the
/// redundant work costs more than the tile saves.
int host_substeps(const TilingConfig& config) {
  // A box stencil in 3D is soon limited by arithmetic.
  const std::array deepest{64, 24, config.is_box ? 2 : 6};
  const Domain& domain = config.domain;
  const int radius = domain.x.radius;
  if (config.sweeps_per_pass > 0)
    return std::min(config.sweeps_per_pass, 256) * config.substeps_per_sweep();
  const Index share = domain.cells() / config.concurrency;
  const auto side = static_cast<int>(std::pow(share, 1.0 / config.rank()));
  int substeps = std::max(2, std::min(deepest.at(config.rank() - 1), side / 8) / radius);
  for (int a = 0; a < 3; ++a) {
    // Along a periodic axis, a tile has an overlap even if it spans the whole axis.
    if (domain[a].wraps())
      substeps = std::min(substeps, domain[a].unknowns().size() / (4 * radius));
  }
  return substeps;
}

}  // namespace

Tiling substep_tiling(const TilingConfig& config) {
  const Domain& domain = config.domain;
  if (config.on_host) {
    const Index cells = std::clamp<Index>(domain.cells() / 256, 2048, 1 << 17);
    const int x =
        static_cast<int>(std::min<Index>(domain.x.extent, config.rank() == 1 ? cells : 4096));
    const int y = std::clamp(static_cast<int>(cells / x), 1, std::min(domain.y.extent, 16));
    return cut(config, {parts_of(cells, Index{x} * y), y, x});
  }
  // A team has a thread for each line along z. A small grid gets small tiles, so that all
  // multiprocessors have work, and a grid with few planes gets several lines for each thread.
  const auto cells = static_cast<int>(std::clamp<Index>(domain.cells() / 2048, 1024, 16384));
  if (config.rank() == 1) return cut(config, {1, 1, cells});
  const int x = std::clamp(config.length(2), 1, config.rank() == 3 ? 64 : team_threads);
  const int y = std::clamp(config.length(1), 1, team_threads / x);
  const int z = std::clamp(config.length(0), 1, cells / (x * y));
  const int more = cells / (x * y * z);
  return cut(config,
             config.rank() == 3 ? PerAxis<int>{z, more * y, x} : PerAxis<int>{z, y, more * x});
}

Tiling bands(const TilingConfig& config) {
  // A multiprocessor has at most 2048 threads, and room for four teams.
  Index parts = config.on_host ? config.concurrency
                               : std::max<Index>(1, config.concurrency / (2 * team_threads));
  PerAxis<int> tile = {};
  for (int a = 0; a < 3; ++a) {
    const Axis& axis = config.domain[a];
    // Most cells of a band should be interior to it.
    const int least = a == 2 ? 256 : std::max(1, 8 * axis.radius);
    tile[a] = std::max(parts_of(config.length(a), parts), least);
    parts /= parts_of(config.length(a), tile[a]);
  }
  return cut(config, tile);
}

TimeTiles host_tiles(const TilingConfig& config, Index sweeps, bool exact) {
  const Domain& domain = config.domain;
  const int rank = config.rank();
  if (config.colours && domain.has_odd_period()) return {};
  const int substeps = substeps_for(config, host_substeps(config), sweeps);
  if (substeps < 2) return {};
  const PerAxis<int> overlap = overlap_for(domain, substeps, exact);
  const int line = static_cast<int>(64 / config.element_bytes);

  Rings rings{.batch = rank == 2 ? Rings::longest_batch : 1};
  rings.planes = rings.batch + ((substeps + 1) * domain.z.radius);
  // The rows that one substep works on at once must stay in the L1 cache.
  const Index first_cache = l1_cache_bytes() / config.element_bytes;
  const std::array widths{first_cache / 3, first_cache * 5 / 48, first_cache * 3 / 64};
  const Index widest = std::max<Index>(widths.at(rank - 1) - (2 * overlap.x), 4 * overlap.x);
  PerAxis<int> tile = {1, 1, even_side(config.length(2), widest)};
  // A row with its overlap is a whole number of cache lines.
  tile.x =
      static_cast<int>(round_up(tile.x + (2 * overlap.x), line * config.substeps_per_sweep())) -
      (2 * overlap.x);
  tile.x = bounded(tile.x, config.tile.x);
  // An odd number of cache lines keeps rows from mapping to the same cache sets.
  rings.pitch = line * ((parts_of(tile.x + (2 * overlap.x), line * config.substeps_per_sweep()) +
                         (2 * parts_of(domain.x.radius, line))) |
                        1);

  const int margin = 2 * (overlap.y + domain.y.radius);
  if (rank == 3) {
    // The other half of the cache is for data that streams through, and for the core's other
    // thread.
    const Index room = l2_cache_bytes() / 2 / config.element_bytes;
    const Index rows = room / (Index{2} * rings.planes * rings.pitch);
    tile.y =
        bounded(even_side(config.length(1), std::max<Index>(rows - margin, margin)), config.tile.y);
  }
  rings.plane = Index{rings.pitch} * ((tile.y + margin) | 1);

  const Tiling columns = cut(config, tile);
  tile.z = planes_for(config, Index{columns.count.x} * columns.count.y, config.concurrency,
                      overlap.z + domain.z.radius);
  const Tiling tiling = cut(config, tile, overlap);
  rings.workers = static_cast<int>(std::min<Index>(config.concurrency, tiling.size()));
  return {substeps, tiling, rings};
}

TimeTiles block_tiles(const TilingConfig& config, const BlockShape& block, Index sweeps,
                      bool exact) {
  const Domain& domain = config.domain;
  if (config.colours && domain.has_odd_period()) return {};
  int most = block.substeps;
  for (int a = 0; a < 3; ++a) {
    // A block can reflect an index only once, and wrap around z only once.
    const Axis& axis = domain[a];
    const int unknowns = axis.unknowns().size();
    if (axis.reflects() && unknowns < axis.radius) return {};
    if (axis.wraps() && a == 0) most = std::min(most, unknowns / axis.radius);
  }
  const int substeps = substeps_for(config, most, sweeps);
  if (substeps < 2) return {};

  const PerAxis<int> overlap = overlap_for(domain, substeps, exact);
  const auto side = [&](int a, int loaded) {
    const int margin = block_margin(overlap[a], domain[a].radius, config.colours);
    const int own = bounded(loaded - (2 * margin), config.tile[a]);
    return config.colours ? own + (own % 2) : own;
  };
  PerAxis<int> tile = {1, config.rank() == 3 ? side(1, block.height) : 1, side(2, block.width)};
  const Tiling columns = cut(config, tile);
  tile.z =
      planes_for(config, Index{columns.count.x} * columns.count.y, block.resident,
                 overlap.z + ((block.substeps + 1) * domain.z.radius) + 2, block.needs_short_tiles);
  return {substeps, cut(config, tile, overlap), {}};
}

TimeTiles skewed_tiles(const TilingConfig& config, Index sweeps, bool exact) {
  const Domain& domain = config.domain;
  const int rank = config.rank();
  // With a periodic border, a sweep depends on the end of the one before, so sweeps cannot be
  // fused.
  const bool wraps = domain.wraps();
  // Bands do not overlap, so each further sweep on old neighbours slows the convergence.
  int deepest = rank == 3 ? 4 : 16;
  if (!exact) deepest = 2;
  if (config.sweeps_per_pass > 0) deepest = 256;
  const int substeps = substeps_for(config, exact && wraps ? 1 : deepest, sweeps);

  Tiling tiling{.origin = config.origin, .region = config.region};
  if (config.holds_field) {
    // The update may read any cell, so one thread takes one row after another.
    tiling.tile.x = config.length(2);
    tiling.count = {config.length(0), config.length(1), 1};
    return {1, tiling, {}};
  }
  for (int a = 0; a < 3; ++a) {
    const int length = config.length(a) + ((substeps - 1) * domain[a].radius);
    // A diagonal of tiles should have work for all threads, but the sides must not depend on their
    // number.
    const std::array sides{4096, std::clamp(length / 64, 32, 192), std::clamp(length / 64, 4, 8)};
    int side = sides.at(rank - 1);
    if (a == 2 && rank == 3) side = length;
    // Within a band, no diagonal needs many tiles, and long rows stream better.
    if (!exact && rank == 2) side = a == 2 ? 2048 : 8;
    tiling.tile[a] = bounded(side, config.tile[a]);
    tiling.count[a] = parts_of(length, tiling.tile[a]);
  }
  return {substeps, tiling, {}};
}

}  // namespace millrace::detail::grid

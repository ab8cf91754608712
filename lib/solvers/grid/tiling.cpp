#include "solvers/grid/tiling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/arithmetic.hpp"
#include "runtime/host/cores.hpp"

namespace millrace::detail::grid {
namespace {

int parts_of(Index length, Index part) { return static_cast<int>(ceil_div(length, part)); }

Tiling cut(const Setting& setting, const PerAxis<int>& tile, const PerAxis<int>& overlap = {}) {
  Tiling tiling{.tile = tile,
                .count = {},
                .overlap = overlap,
                .origin = setting.origin,
                .part = setting.part};
  for (int a = 0; a < 3; ++a) tiling.count[a] = parts_of(setting.length(a), tile[a]);
  return tiling;
}

/// The side of equal tiles, as few as `most` allows.
int even_side(int length, Index most) {
  return parts_of(length, parts_of(length, std::max<Index>(most, 1)));
}

int bounded(int value, int bound) { return bound > 0 ? std::min(value, bound) : value; }

/// The whole sweeps that a pass takes, in levels, if it has room for `most`.
int levels_for(const Setting& setting, int most, Index sweeps) {
  const int each = setting.levels_per_sweep();
  return each *
         static_cast<int>(std::min<Index>(bounded(most / each, setting.sweeps_per_pass), sweeps));
}

/// An exact tile updates all that its cells depend on. An asynchronous one takes a part of that,
/// from which nearly all of the influence comes.
PerAxis<int> overlap_for(const Domain& domain, int levels, bool exact) {
  const int deep = exact ? levels - 1 : (levels - 1) / 3;
  return {deep * domain.z.reach, deep * domain.y.reach, deep * domain.x.reach};
}

/// The planes in a tile, such that `slots` workers soonest finish `columns` columns of tiles. Each
/// tile costs `start` planes more than it has, and part of the last round is idle.
int planes_for(const Setting& setting, Index columns, Index slots, int start) {
  // Short tiles also keep a GPU's neighbouring blocks in step, so that they share its cache.
  const double idle = !setting.on_host && setting.rank() == 3 ? 4 : 0.5;
  const int length = setting.length(0);
  int best = length;
  double least = std::numeric_limits<double>::infinity();
  for (Index rounds = 1; rounds <= 64; ++rounds) {
    const int planes = parts_of(length, std::max<Index>(1, rounds * slots / columns));
    const auto taken = static_cast<double>(ceil_div(parts_of(length, planes) * columns, slots));
    const double time = (taken + idle) * (planes + start);
    if (time < least) best = planes;
    least = std::min(least, time);
  }
  return bounded(best, setting.tile.z);
}

/// Around an odd period, two cells of one colour meet, which tiles do not expect.
bool has_seam(const Setting& setting) {
  const auto is_odd = [](const Axis& axis) {
    return axis.wraps() && axis.unknowns().size() % 2 != 0;
  };
  const Domain& domain = setting.domain;
  return setting.colours && (is_odd(domain.z) || is_odd(domain.y) || is_odd(domain.x));
}

/// Below about four overlaps, a tile's rim costs more than its levels save.
int host_levels(const Setting& setting) {
  // Arithmetic soon binds a box in 3D.
  const std::array deepest{64, 24, setting.is_box ? 2 : 6};
  const Domain& domain = setting.domain;
  const int radius = domain.x.reach;
  if (setting.sweeps_per_pass > 0)
    return std::min(setting.sweeps_per_pass, 256) * setting.levels_per_sweep();
  const Index share = domain.cells() / setting.concurrency;
  const auto side = static_cast<int>(std::pow(share, 1.0 / setting.rank()));
  int levels = std::max(2, std::min(deepest.at(setting.rank() - 1), side / 8) / radius);
  for (int a = 0; a < 3; ++a) {
    // Around a period a tile has a rim, however few its own cells are.
    if (domain[a].wraps()) levels = std::min(levels, domain[a].unknowns().size() / (4 * radius));
  }
  return levels;
}

}  // namespace

Tiling level_tiling(const Setting& setting) {
  const Domain& domain = setting.domain;
  const Index cells =
      setting.on_host ? std::clamp<Index>(domain.cells() / 256, 2048, 1 << 17) : 4096;
  const Index widest = setting.on_host ? 4096 : 256;
  const int x =
      static_cast<int>(std::min<Index>(domain.x.extent, setting.rank() == 1 ? cells : widest));
  const int y = std::clamp(static_cast<int>(cells / x), 1,
                           std::min(domain.y.extent, setting.on_host ? 16 : 8));
  return cut(setting, {parts_of(cells, Index{x} * y), y, x});
}

Tiling bands(const Setting& setting) {
  // A multiprocessor has at most 2048 threads, and room for four teams.
  Index parts = setting.on_host ? setting.concurrency
                                : std::max<Index>(1, setting.concurrency / (2 * team_threads));
  PerAxis<int> tile = {};
  for (int a = 0; a < 3; ++a) {
    const Axis& axis = setting.domain[a];
    // Most cells of a band shall be deep in it.
    const int least = a == 2 ? 256 : std::max(1, 8 * axis.reach);
    tile[a] = std::max(parts_of(setting.length(a), parts), least);
    parts /= parts_of(setting.length(a), tile[a]);
  }
  return cut(setting, tile);
}

TimeTiles host_tiles(const Setting& setting, Index sweeps, bool exact) {
  const Domain& domain = setting.domain;
  const int rank = setting.rank();
  if (has_seam(setting)) return {};
  const int levels = levels_for(setting, host_levels(setting), sweeps);
  if (levels < 2) return {};
  const PerAxis<int> overlap = overlap_for(domain, levels, exact);
  const int line = static_cast<int>(64 / setting.element_bytes);

  Rings rings{.batch = rank == 2 ? Rings::longest_batch : 1};
  rings.planes = rings.batch + ((levels + 1) * domain.z.reach);
  // The rows that a level works on at once stay in the first cache.
  const Index first_cache = first_cache_bytes() / setting.element_bytes;
  const std::array widths{first_cache / 3, first_cache * 5 / 48, first_cache * 3 / 64};
  const Index widest = std::max<Index>(widths.at(rank - 1) - (2 * overlap.x), 4 * overlap.x);
  PerAxis<int> tile = {1, 1, even_side(setting.length(2), widest)};
  // Rows of whole vectors.
  tile.x = static_cast<int>(round_up(tile.x + (2 * overlap.x), line * setting.levels_per_sweep())) -
           (2 * overlap.x);
  tile.x = bounded(tile.x, setting.tile.x);
  // An odd number of lines keeps rows from meeting in the cache's sets.
  rings.pitch = line * ((parts_of(tile.x + (2 * overlap.x), line * setting.levels_per_sweep()) +
                         (2 * parts_of(domain.x.reach, line))) |
                        1);

  const int rim = 2 * (overlap.y + domain.y.reach);
  if (rank == 3) {
    // The other half is for what passes through, and for the core's other thread.
    const Index room = own_cache_bytes() / 2 / setting.element_bytes;
    const Index rows = room / (Index{2} * rings.planes * rings.pitch);
    tile.y =
        bounded(even_side(setting.length(1), std::max<Index>(rows - rim, rim)), setting.tile.y);
  }
  rings.plane = Index{rings.pitch} * ((tile.y + rim) | 1);

  const Tiling columns = cut(setting, tile);
  tile.z = planes_for(setting, Index{columns.count.x} * columns.count.y, setting.concurrency,
                      overlap.z + domain.z.reach);
  const Tiling tiling = cut(setting, tile, overlap);
  rings.workers = static_cast<int>(std::min<Index>(setting.concurrency, tiling.size()));
  return {levels, tiling, rings};
}

TimeTiles block_tiles(const Setting& setting, const BlockShape& block, Index sweeps, bool exact) {
  const Domain& domain = setting.domain;
  if (has_seam(setting)) return {};
  int most = block.levels;
  for (int a = 0; a < 3; ++a) {
    // A block reflects only once, and goes around z only once.
    const Axis& axis = domain[a];
    const int unknowns = axis.unknowns().size();
    if (axis.reflects() && unknowns < axis.reach) return {};
    if (axis.wraps() && a == 0) most = std::min(most, unknowns / axis.reach);
  }
  const int levels = levels_for(setting, most, sweeps);
  if (levels < 2) return {};

  const PerAxis<int> overlap = overlap_for(domain, levels, exact);
  const auto side = [&](int a, int held) {
    const int margin = block_margin(overlap[a], domain[a].reach, setting.colours);
    const int own = bounded(held - (2 * margin), setting.tile[a]);
    return setting.colours ? own + (own % 2) : own;
  };
  PerAxis<int> tile = {1, setting.rank() == 3 ? side(1, block.height) : 1, side(2, block.width)};
  const Tiling columns = cut(setting, tile);
  tile.z = planes_for(setting, Index{columns.count.x} * columns.count.y, block.resident,
                      overlap.z + ((block.levels + 1) * domain.z.reach) + 2);
  return {levels, cut(setting, tile, overlap), {}};
}

TimeTiles leaning_tiles(const Setting& setting, Index sweeps, bool exact) {
  const Domain& domain = setting.domain;
  const int rank = setting.rank();
  // Around a period, each sweep starts where the one before has ended.
  const bool wraps = domain.z.wraps() || domain.y.wraps() || domain.x.wraps();
  // Bands do not overlap, so each further sweep on old neighbours slows the convergence.
  int deepest = rank == 3 ? 4 : 16;
  if (!exact) deepest = 2;
  if (setting.sweeps_per_pass > 0) deepest = 256;
  const int levels = levels_for(setting, exact && wraps ? 1 : deepest, sweeps);

  Tiling tiling{.origin = setting.origin, .part = setting.part};
  for (int a = 0; a < 3; ++a) {
    const int length = setting.length(a) + ((levels - 1) * domain[a].reach);
    // A diagonal of tiles has work for all threads. The sides do not depend on their number.
    const std::array sides{4096, std::clamp(length / 64, 32, 192), std::clamp(length / 64, 4, 8)};
    int side = sides.at(rank - 1);
    if (a == 2 && rank == 3) side = length;
    // Within a band, no diagonal needs many tiles, and long rows stream better.
    if (!exact && rank == 2) side = a == 2 ? 2048 : 8;
    tiling.tile[a] = bounded(side, setting.tile[a]);
    tiling.count[a] = parts_of(length, tiling.tile[a]);
  }
  return {levels, tiling, {}};
}

}  // namespace millrace::detail::grid

// Builds the arguments of the grid kernels, and orders the tiles of lexicographic sweeps.
#include "solvers/grid/launcher.hpp"

#include <algorithm>
#include <utility>

#include "runtime/host/pages.hpp"

namespace millrace::detail::grid {
namespace {

Cells unknowns_of(const Part& subdomain) {
  Cells cells = {};
  for (int d = 0; d < subdomain.rank; ++d) {
    const Axis& axis = subdomain.grid[axis_of(d, subdomain.rank, subdomain.left)];
    cells[d] = {(axis.low == Border::fixed ? axis.unknowns() : axis.all()).begin,
                (axis.high == Border::fixed ? axis.unknowns() : axis.all()).end};
  }
  return cells;
}

Tally run_groups(const Kernels& kernels, const Pass& args, std::span<const Kernels::Group> groups) {
  std::vector<Tally> changes(groups.size());
  kernels.in_order(args, groups, changes);
  Tally all;
  for (const Tally& change : changes) all.join(change);
  return all;
}

/// Runs one diagonal of tiles at a time, as a tile depends on its lower neighbours.
Tally run_wavefronts(const Kernels& kernels, const Pass& args) {
  const Domain& domain = args.domain;
  const PerAxis<int>& count = args.tiling.count;
  std::vector<std::vector<Kernels::Group>> diagonals(count.z + count.y + count.x - 2);
  int number = 0;
  for (int z = 0; z < count.z; ++z) {
    for (int y = 0; y < count.y; ++y) {
      for (int x = 0; x < count.x; ++x, ++number) {
        diagonals[z + y + x].push_back(
            {args.tiling.part, domain.deep(), {number, number + 1}, args.levels});
      }
    }
  }
  Tally all;
  for (const auto& groups : diagonals) all.join(run_groups(kernels, args, groups));
  return all;
}

}  // namespace

void* Reserve::at_least(Index bytes, const Chores& field_ops, bool on_host) {
  if (bytes <= bytes_) return memory_.get();
  *this = {};
  memory_ = field_ops.allocate(bytes);
  bytes_ = bytes;
  // With small pages, each row of a tile would lie in another page and miss the TLB.
  if (on_host) prefer_huge_pages(memory_.get(), bytes);
  return memory_.get();
}

Launcher::Launcher(const Kernels& kernels, const Chores& field_ops, const Windows& windows,
                   const Part& subdomain, Ledgers& accumulators)
    : kernels_(&kernels),
      field_ops_(&field_ops),
      windows_(&windows),
      unknowns_(unknowns_of(subdomain)),
      block_(kernels.block_shape()),
      accumulators_(&accumulators) {}

Ledger* Launcher::accumulator_of(Probe diagnostic) const {
  return &accumulators_->at(static_cast<std::size_t>(diagnostic));
}

Tally Launcher::take(Probe diagnostic) {
  return std::exchange(accumulator_of(diagnostic)->total, {});
}

TimeTiles Launcher::tiles_for(const Setting& config, Index sweeps, bool exact) const {
  if (config.in_order) return leaning_tiles(config, sweeps, exact);
  if (config.needs_plain_sweeps()) return {};
  return config.on_host ? host_tiles(config, sweeps, exact)
                        : block_tiles(config, block_, sweeps, exact);
}

Pass Launcher::pass_of(const Setting& config, const Tiling& tiling, const Values& in,
                       const Values& out) const {
  Pass args{config.domain, tiling, in, out};
  args.checks = config.checks_windows;
  const auto arrays = windows_->companions();
  args.companions = std::min(static_cast<int>(arrays.size()), Pass::most_companions);
  std::copy_n(arrays.begin(), args.companions, args.companion);
  return args;
}

void Launcher::tiles(const Setting& config, const TimeTiles& tiles, const Values& in,
                     const Values& out, bool exact) {
  Rings rings = tiles.rings;
  const Index elements = Index{2} * rings.workers * rings.planes * rings.plane;
  rings.data = rings_.at_least(elements * config.element_bytes, *field_ops_, config.on_host);
  Pass args = pass_of(config, tiles.tiling, in, out);
  args.levels = tiles.levels;
  args.exact = exact;
  kernels_->tiles(args, rings);
}

void Launcher::level(const Setting& config, const Values& in, const Values& out, int colour,
                     bool measured) const {
  Pass args = pass_of(config, level_tiling(config), in, out);
  args.colour = colour;
  if (measured) args.ledger = accumulator_of(Probe::changes);
  kernels_->level(args);
}

void Launcher::in_order(const Setting& config, const TimeTiles& tiles, const Values& field,
                        bool measured) const {
  Pass args = pass_of(config, tiles.tiling, field, field);
  args.levels = tiles.levels;
  const Tally changes = run_wavefronts(*kernels_, args);
  if (measured) accumulator_of(Probe::changes)->total.join(changes);
}

void Launcher::probe(const Setting& config, Probe diagnostic, const Values& values,
                     double scale) const {
  Pass args = pass_of(config, level_tiling(config), values, values);
  args.ledger = accumulator_of(diagnostic);
  diagnostic == Probe::flaws ? kernels_->inspect(args)
                             : kernels_->add_up(args, {diagnostic, scale, unknowns_});
}

void run_bands(const Kernels& kernels, const Pass& args, const Tiling& bands, int sweeps) {
  const Domain& domain = args.domain;
  const Tiling& tiling = args.tiling;
  const int layer = tiling.count.y * tiling.count.x;
  std::vector<Kernels::Group> groups;
  for (int band = 0; band < bands.size(); ++band) {
    const Cells own = bands.own(band);
    const int last = own.z.end - 1 + ((args.levels - 1) * domain.z.reach);
    const IntInterval layers{own.z.begin / tiling.tile.z, (last / tiling.tile.z) + 1};
    groups.push_back({own, domain.deep(own), {layers.begin * layer, layers.end * layer}, sweeps});
  }
  run_groups(kernels, args, groups);
}

}  // namespace millrace::detail::grid

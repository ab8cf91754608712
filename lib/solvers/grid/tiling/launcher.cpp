// Builds the arguments of the grid kernels, and orders the tiles of lexicographic sweeps.
#include "solvers/grid/tiling/launcher.hpp"

#include <algorithm>
#include <utility>

namespace millrace::detail::grid {
namespace {

Box3D unknowns_of(const Subdomain& subdomain) {
  Box3D cells = {};
  for (int d = 0; d < subdomain.rank; ++d) {
    const Axis& axis = subdomain.grid[axis_of(d, subdomain.rank, subdomain.left)];
    cells[d] = {(axis.low == Border::fixed ? axis.unknowns() : axis.all()).begin,
                (axis.high == Border::fixed ? axis.unknowns() : axis.all()).end};
  }
  return cells;
}

CellStats run_groups(const Kernels& kernels, const KernelArgs& args,
                     std::span<const Kernels::Group> groups) {
  std::vector<CellStats> changes(groups.size());
  kernels.lexicographic(args, groups, changes);
  CellStats all;
  for (const CellStats& change : changes) all.join(change);
  return all;
}

/// Runs one diagonal of tiles at a time, as a tile depends on its lower neighbours.
CellStats run_wavefronts(const Kernels& kernels, const KernelArgs& args) {
  const Domain& domain = args.domain;
  const PerAxis<int>& count = args.tiling.count;
  std::vector<std::vector<Kernels::Group>> diagonals(count.z + count.y + count.x - 2);
  int number = 0;
  for (int z = 0; z < count.z; ++z) {
    for (int y = 0; y < count.y; ++y) {
      for (int x = 0; x < count.x; ++x, ++number) {
        diagonals[z + y + x].push_back(
            {args.tiling.region, domain.interior(), {number, number + 1}, args.substeps});
      }
    }
  }
  CellStats all;
  for (const auto& groups : diagonals) all.join(run_groups(kernels, args, groups));
  return all;
}

}  // namespace

Rings RingMemory::place(Rings rings, Index element_bytes) {
  ExecutorContext host;
  host.instance.on_host = true;
  rings.data =
      memory_.at_least(2 * element_bytes * rings.workers * rings.planes * rings.plane, host);
  return rings;
}

Launcher::Launcher(const Kernels& kernels, const StencilWindows& windows,
                   const Subdomain& subdomain, Accumulators& accumulators)
    : kernels_(&kernels),
      windows_(&windows),
      unknowns_(unknowns_of(subdomain)),
      block_(kernels.block_shape()),
      accumulators_(&accumulators) {}

StatsAccumulator* Launcher::accumulator_of(Diagnostic diagnostic) const {
  return &accumulators_->at(static_cast<std::size_t>(diagnostic));
}

CellStats Launcher::take_stats(Diagnostic diagnostic) {
  return std::exchange(accumulator_of(diagnostic)->total, {});
}

TimeTiles Launcher::tiles_for(const TilingConfig& config, Index sweeps, bool exact) const {
  if (config.lexicographic) return skewed_tiles(config, sweeps, exact);
  if (config.needs_plain_sweeps()) return {};
  return config.on_host ? host_tiles(config, sweeps, exact)
                        : block_tiles(config, block_, sweeps, exact);
}

KernelArgs Launcher::make_args(const TilingConfig& config, const Tiling& tiling, const FieldRef& in,
                               const FieldRef& out) const {
  KernelArgs args{config.domain, tiling, in, out};
  args.checks = config.checks_windows;
  const auto arrays = windows_->prefetched();
  args.prefetched_count = std::min(static_cast<int>(arrays.size()), KernelArgs::max_prefetched);
  std::copy_n(arrays.begin(), args.prefetched_count, args.prefetched);
  return args;
}

void Launcher::tiles(const TilingConfig& config, const TimeTiles& tiles, const FieldRef& in,
                     const FieldRef& out, bool exact) {
  KernelArgs args = make_args(config, tiles.tiling, in, out);
  args.substeps = tiles.substeps;
  args.exact = exact;
  kernels_->tiles(args, rings_.place(tiles.rings, config.element_bytes));
}

void Launcher::substep(const TilingConfig& config, const FieldRef& in, const FieldRef& out,
                       int colour, bool measured) const {
  KernelArgs args = make_args(config, substep_tiling(config), in, out);
  args.colour = colour;
  if (measured) args.accumulator = accumulator_of(Diagnostic::changes);
  kernels_->substep(args);
}

void Launcher::lexicographic(const TilingConfig& config, const TimeTiles& tiles,
                             const FieldRef& field, bool measured) const {
  KernelArgs args = make_args(config, tiles.tiling, field, field);
  args.substeps = tiles.substeps;
  const Kernels::Group all{args.tiling.region, args.domain.interior(), {0, args.tiling.size()}};
  const CellStats changes =
      config.holds_field ? run_groups(*kernels_, args, {&all, 1}) : run_wavefronts(*kernels_, args);
  if (measured) accumulator_of(Diagnostic::changes)->total.join(changes);
}

void Launcher::evaluate(const TilingConfig& config, Diagnostic diagnostic, const FieldRef& values,
                        double scale) const {
  KernelArgs args = make_args(config, substep_tiling(config), values, values);
  args.accumulator = accumulator_of(diagnostic);
  if (diagnostic != Diagnostic::input_errors)
    return kernels_->sum_terms(args, {diagnostic, scale, unknowns_});
  args.checks = windows_->checks_input();
  kernels_->find_input_error(args);
}

void Launcher::store_residual(const TilingConfig& config, const FieldRef& values,
                              const ResidualTarget& target) const {
  KernelArgs args = make_args(config, substep_tiling(config), values, values);
  args.accumulator = accumulator_of(Diagnostic::residual);
  kernels_->store_residual(args, target);
}

void run_bands(const Kernels& kernels, const KernelArgs& args, const Tiling& bands, int sweeps) {
  const Domain& domain = args.domain;
  const Tiling& tiling = args.tiling;
  const int layer = tiling.count.y * tiling.count.x;
  std::vector<Kernels::Group> groups;
  for (int band = 0; band < bands.size(); ++band) {
    const Box3D own = bands.own(band);
    const int last = own.z.end - 1 + ((args.substeps - 1) * domain.z.radius);
    const IntInterval layers{own.z.begin / tiling.tile.z, (last / tiling.tile.z) + 1};
    groups.push_back(
        {own, domain.interior(own), {layers.begin * layer, layers.end * layer}, sweeps});
  }
  run_groups(kernels, args, groups);
}

}  // namespace millrace::detail::grid

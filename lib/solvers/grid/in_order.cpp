#include "solvers/grid/in_order.hpp"

#include <algorithm>
#include <vector>

namespace millrace::detail::grid {
namespace {

Tally run_groups(const Kernels& kernels, const Domain& domain, const TimeTiles& tiles,
                 const Values& field, std::span<const Kernels::Group> groups) {
  std::vector<Tally> changes(groups.size());
  kernels.in_order({domain, tiles.tiling, field, field, tiles.levels}, groups, changes);
  Tally all;
  for (const Tally& part : changes) all.join(part);
  return all;
}

}  // namespace

Tally run_wavefronts(const Kernels& kernels, const Domain& domain, const TimeTiles& tiles,
                     const Values& field) {
  const PerAxis<int>& count = tiles.tiling.count;
  std::vector<std::vector<Kernels::Group>> diagonals(count.z + count.y + count.x - 2);
  int number = 0;
  for (int z = 0; z < count.z; ++z) {
    for (int y = 0; y < count.y; ++y) {
      for (int x = 0; x < count.x; ++x, ++number) {
        diagonals[z + y + x].push_back(
            {domain.unknowns(), domain.deep(), {number, number + 1}, tiles.levels});
      }
    }
  }
  Tally all;
  for (const auto& groups : diagonals) all.join(run_groups(kernels, domain, tiles, field, groups));
  return all;
}

void run_bands(const Kernels& kernels, const Setting& setting, const TimeTiles& tiles,
               const Values& field, Index sweeps) {
  const Domain& domain = setting.domain;
  const Tiling parts = bands(setting);
  const Tiling& tiling = tiles.tiling;
  const int layer = tiling.count.y * tiling.count.x;
  std::vector<Kernels::Group> groups;
  for (int part = 0; part < parts.size(); ++part) {
    const Cells own = common(parts.cells(part), domain.unknowns());
    const int last = own.z.end - 1 + ((tiles.levels - 1) * domain.z.reach);
    const Span layers{own.z.begin / tiling.tile.z, (last / tiling.tile.z) + 1};
    groups.push_back({own, domain.deep(own), {layers.begin * layer, layers.end * layer}, sweeps});
  }
  run_groups(kernels, domain, tiles, field, groups);
}

}  // namespace millrace::detail::grid

#include "solvers/grid/in_order.hpp"

#include <algorithm>
#include <vector>

namespace millrace::detail::grid {
namespace {

Tally run_groups(const Kernels& kernels, const Pass& pass, std::span<const Kernels::Group> groups) {
  std::vector<Tally> changes(groups.size());
  kernels.in_order(pass, groups, changes);
  Tally all;
  for (const Tally& part : changes) all.join(part);
  return all;
}

}  // namespace

Tally run_wavefronts(const Kernels& kernels, const Pass& pass) {
  const Domain& domain = pass.domain;
  const PerAxis<int>& count = pass.tiling.count;
  std::vector<std::vector<Kernels::Group>> diagonals(count.z + count.y + count.x - 2);
  int number = 0;
  for (int z = 0; z < count.z; ++z) {
    for (int y = 0; y < count.y; ++y) {
      for (int x = 0; x < count.x; ++x, ++number) {
        diagonals[z + y + x].push_back(
            {pass.tiling.part, domain.deep(), {number, number + 1}, pass.levels});
      }
    }
  }
  Tally all;
  for (const auto& groups : diagonals) all.join(run_groups(kernels, pass, groups));
  return all;
}

void run_bands(const Kernels& kernels, const Pass& pass, const Tiling& bands, int sweeps) {
  const Domain& domain = pass.domain;
  const Tiling& tiling = pass.tiling;
  const int layer = tiling.count.y * tiling.count.x;
  std::vector<Kernels::Group> groups;
  for (int part = 0; part < bands.size(); ++part) {
    const Cells own = bands.own(part);
    const int last = own.z.end - 1 + ((pass.levels - 1) * domain.z.reach);
    const IntInterval layers{own.z.begin / tiling.tile.z, (last / tiling.tile.z) + 1};
    groups.push_back({own, domain.deep(own), {layers.begin * layer, layers.end * layer}, sweeps});
  }
  run_groups(kernels, pass, groups);
}

}  // namespace millrace::detail::grid

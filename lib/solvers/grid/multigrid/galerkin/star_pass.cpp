// Divides a `StarPass` into tiles, and launches them.
#include "solvers/grid/multigrid/galerkin/star_pass.hpp"

#include "solvers/grid/multigrid/galerkin/host_star_tile.hpp"
#include "solvers/grid/tiling/tile_sizes.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include "solvers/grid/multigrid/cuda/star_tile.hpp"
#endif

namespace millrace::detail::grid {
namespace {

/// No side of a grid or of a full tile is shorter.
constexpr int least_side = 16;

Tiling star_tiling(const Domain& domain, const BlockShape& shape) {
  const TilingConfig config{
      .domain = domain, .region = domain.unknowns(), .origin = {1, domain.y.radius, 1}};
  Tiling tiling = block_tiles(config, shape, shape.substeps, true).tiling;
  tiling.tile.z = std::max(tiling.tile.z, least_side);
  tiling.count.z = static_cast<int>(ceil_div(config.length(0), tiling.tile.z));
  if (tiling.size() > most_star_tiles(domain)) Kokkos::abort("millrace: a pass has too many tiles");
  return tiling;
}

template <int Rank, bool Down>
void tile_and_run(const HostOrDevice& where, RingMemory& memory, StarPass& pass) {
#ifdef KOKKOS_ENABLE_CUDA
  if (!where.on_host()) {
    pass.tiling = star_tiling(pass.domain, CudaStarTile<Rank, Down>::shape(where.device()));
    return launch_star_tiles<Rank, Down>(where.device(), pass);
  }
#endif
  using Tile = HostStarTile<Rank, Down>;
  pass.tiling = star_tiling(pass.domain, Tile::shape);
  const auto workers = static_cast<int>(std::min<Index>(where.concurrency(), pass.tiling.size()));
  const Rings rings = memory.place(Tile::rings_for(workers), sizeof(double));
  std::atomic<int> next = 0;
  run_tasks("millrace::star_pass", where.host(), workers, [&](int worker) {
    for (int tile = next++; tile < pass.tiling.size(); tile = next++)
      Tile(pass, tile, rings, worker).run();
  });
}

}  // namespace

bool suits_star_passes(const FineGrid& fine) {
  const Domain& domain = fine.domain;
  for (int a = 0; a < 3; ++a) {
    const int size = domain[a].unknowns().size();
    if (domain[a].radius > 0 && size < least_side) return false;
  }
#ifndef KOKKOS_ENABLE_CUDA
  if (!fine.on_host) return false;
#endif
  return domain.z.radius > 0 && domain.unknown_count() > (fine.on_host ? 100'000 : 1'000'000) &&
         Index{domain.y.extent} * domain.x.extent < 1 << 30;
}

int run_star_pass(const HostOrDevice& where, RingMemory& memory, StarPass pass) {
  constexpr std::array kinds{tile_and_run<2, false>, tile_and_run<2, true>, tile_and_run<3, false>,
                             tile_and_run<3, true>};
  kinds.at((2 * pass.domain.y.radius) + (pass.goes_down ? 1 : 0))(where, memory, pass);
  return pass.tiling.size();
}

}  // namespace millrace::detail::grid

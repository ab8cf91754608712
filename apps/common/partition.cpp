#include "common/partition.hpp"

#include <fmt/core.h>

#include "common/kokkos_scope.hpp"
#include "common/memory.hpp"
#include "common/reject.hpp"

namespace millrace::apps {
namespace {

/// What the solver takes of the host's memory, where one array has `bytes`.
double solver_host_bytes(double bytes, const Demand& demand, const Options& options, int ranks) {
  const double recovery = demand.recovers ? bytes : 0;
  // Any grid that strains the host is too large for the device, and streams.
  if (has_device()) return recovery;
  const double in_place = recovery + (ranks > 1 ? 2 * bytes : bytes);
  if (options.staging != Staging::always) return in_place;
  const double resident = in_place + (demand.operands * bytes);
  const auto limit = static_cast<double>(options.memory_limit);
  return limit > 0 && resident > limit ? recovery + limit : resident;
}

}  // namespace

Part part_of(World& world, const GridSize& size, const Demand& demand, const Options& options) {
  if (world.size() > 1 && size.nx < 2 * world.size()) {
    reject("{} ranks are too many for a grid of {} x {}: each needs 2 rows", world.size(), size.nx,
           size.ny);
  }
  const Ranks::Share share = world.ranks().share(size.nx);
  const double bytes =
      (static_cast<double>(share.count) + 2) * (static_cast<double>(size.ny) + 2) * sizeof(double);
  // The leader gets a byte for each cell of the whole grid, and takes as much to encode them.
  const double pictures = demand.has_pictures && world.leads()
                              ? 2 * static_cast<double>(size.nx) * static_cast<double>(size.ny)
                              : 0;
  require_memory(world.sum_on_node((demand.in_memory * bytes) + pictures +
                                   solver_host_bytes(bytes, demand, options, world.size())),
                 fmt::format("a grid of {} x {} needs", size.nx, size.ny));
  return {size, {share.first + 1, share.first + share.count + 1}};
}

}  // namespace millrace::apps

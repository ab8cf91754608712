// Divides a grid's rows evenly among the ranks, and estimates the host memory that they need.
#include "common/mpi/partition.hpp"

#include <fmt/format.h>

#include "common/cli/kokkos_scope.hpp"
#include "common/field/host_memory_check.hpp"
#include "common/io/throw_error.hpp"

namespace millrace::apps {
namespace {

/// Returns the host memory that the solver allocates, if one array takes `bytes`.
double solver_host_bytes(double bytes, const MemoryNeed& need, const Options& options, int ranks) {
  if (need.multigrid_arrays > 0) return has_device() ? 0 : need.multigrid_arrays * bytes;
  const double rollback = need.keeps_rollback_copy ? bytes : 0;
  // A grid large enough to fill the host is too large for the device, so it is streamed.
  if (has_device()) return rollback;
  const double in_place = rollback + (ranks > 1 ? 2 * bytes : bytes);
  if (options.staging != Staging::always) return in_place;
  const double resident = in_place + (need.operands * bytes);
  const auto limit = static_cast<double>(options.memory_limit);
  return limit > 0 && resident > limit ? rollback + limit : resident;
}

}  // namespace

LocalRows partition_rows(MpiSession& mpi, const GridSize& size, const MemoryNeed& need,
                         const Options& options) {
  if (mpi.size() > 1 && size.nx < 2 * mpi.size()) {
    throw_error("{} ranks are too many for a grid of {} x {}: each needs 2 rows", mpi.size(),
                size.nx, size.ny);
  }
  const Ranks::Share share = mpi.ranks().share(size.nx);
  const double bytes = (static_cast<double>(share.count) + 2) * (static_cast<double>(size.ny) + 2) *
                       static_cast<double>(size.depth()) * sizeof(double);
  // Rank 0 gathers one byte for each cell of the whole grid, and needs as much again for the PNG.
  const double pictures = need.has_pictures && mpi.is_root()
                              ? 2 * static_cast<double>(size.nx) * static_cast<double>(size.ny)
                              : 0;
  require_memory(mpi.sum_on_node((need.in_memory * bytes) + pictures +
                                 solver_host_bytes(bytes, need, options, mpi.size())),
                 fmt::format("a grid of {} needs", fmt::join(size.shape(), " x ")));
  return {size, {share.first + 1, share.first + share.count + 1}};
}

}  // namespace millrace::apps

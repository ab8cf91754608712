// The plan for a matrix's sweeps: how its rows are coloured, divided into blocks and reordered.
#pragma once

#include <millrace/solvers/sparse/options.hpp>

#include "solvers/sparse/setup/row_permutation.hpp"
#include "solvers/sparse/setup/tile_dependencies.hpp"

namespace millrace::sparse::detail {

/// How the sweeps use the blocks of rows.
enum class BlockingScheme : std::uint8_t {
  /// There is one block, and exact sweeps update one colour at a time.
  single_block,
  /// The blocks are bands, through which a CPU runs several exact sweeps at once (time skewing).
  wavefront,
  /// The blocks are swept in place, without waiting for each other.
  async_blocks,
  /// Each tile runs several sweeps on the values that its neighbours left, and waits only for them.
  async_tiles,
  /// The matrix is streamed. Updating the rows in storage order gives an exact sweep.
  streamed,
};

struct SweepPlan {
  BlockingScheme scheme = BlockingScheme::single_block;
  Order order = Order::multicolour;
  RowPermutation permutation;
  Index sweeps_per_pass = 1;
  /// Only `async_tiles` uses these.
  TileDependencies dependencies = {};
};

struct SetupOptions {
  Relaxation relaxation;
  SetUp set_up;
  Index value_bytes = 0;
  /// The memory limit within which the matrix is streamed, or 0 if it is not streamed.
  Index stream_bytes = 0;
};

/// Whether two schedules get the same plan, so that one set-up serves both.
bool have_same_plan(Schedule one, Schedule other);

/// Chooses colours and blocks, and reorders the rows. The order must not depend on the number of
/// threads, because the rounding of the residual's norm depends on the order.
SweepPlan plan_sweeps(const HostOrDevice& where, const Graph& graph,
                      const MatrixProperties& properties, const SetupOptions& options);

}  // namespace millrace::sparse::detail

// The order in which the solver stores the rows of a matrix.
#pragma once

#include "solvers/sparse/setup/graph.hpp"
#include "solvers/sparse/sweeps/sliced_ell.hpp"

namespace millrace::sparse::detail {

/// Maps each row to its *position* in storage. Rows are sorted by block, colour, group (a finer
/// partition that improves locality) and number. The rows of one block and colour form a *segment*.
struct RowPermutation {
  int rows = 0;
  int blocks = 1;
  int colours = 1;
  SharedBuffer<int> row_at;
  SharedBuffer<int> position_of;
  /// The first position of each segment, then `rows`: on the host, and in the kernels' memory.
  std::vector<int> starts;
  SharedBuffer<int> kernel_starts;
  /// The offset of each `Slice` in the arrays of entries, followed by their length, `slots`.
  SharedBuffer<Index> offsets;
  Index slots = 0;

  [[nodiscard]] int slices() const { return slices_up_to(rows); }
  [[nodiscard]] IntInterval segment(Index block, int colour) const {
    return {starts[(block * colours) + colour], starts[(block * colours) + colour + 1]};
  }
};

/// The product of the three partitions' counts must be below 2^32.
RowPermutation permute_rows(const HostOrDevice& where, const Graph& graph, const Partition& blocks,
                            const Partition& colours, const Partition& groups = {});

/// Returns the segment that contains `position`.
KOKKOS_INLINE_FUNCTION int segment_of(const int* starts, int segments, int position) {
  int low = 0;
  for (int high = segments; high - low > 1;) {
    const int middle = low + ((high - low) / 2);
    (starts[middle] <= position ? low : high) = middle;
  }
  return low;
}

}  // namespace millrace::sparse::detail

// The order in which the solver stores the rows of a matrix.
#pragma once

#include "solvers/sparse/graph.hpp"
#include "solvers/sparse/slice.hpp"

namespace millrace::sparse::detail {

/// Maps each row to its *position* in storage. Rows are sorted by block, colour, group (a finer
/// partition that improves locality) and number. The rows of one block and colour form a *segment*.
struct Layout {
  int rows = 0;
  int blocks = 1;
  int colours = 1;
  Array<int> row_at;
  Array<int> position_of;
  /// The first position of each segment, then `rows`: on the host, and in the kernels' memory.
  std::vector<int> starts;
  Array<int> site_starts;
  /// The offset of each `Slice` in the arrays of entries, followed by their length, `slots`.
  Array<Index> offsets;
  Index slots = 0;

  [[nodiscard]] int slices() const { return slices_up_to(rows); }
  [[nodiscard]] IntInterval segment(Index block, int colour) const {
    return {starts[(block * colours) + colour], starts[(block * colours) + colour + 1]};
  }
};

/// The product of the three partitions' counts must be below 2^32.
Layout lay_out(const Site& where, const Graph& graph, const Partition& blocks,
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

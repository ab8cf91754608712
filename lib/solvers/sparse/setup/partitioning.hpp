// Partitions of the rows into blocks. Each depends only on the sparsity pattern.
#pragma once

#include "solvers/sparse/setup/matrix_analysis.hpp"

namespace millrace::sparse::detail {

/// Returns blocks of `size` consecutive rows.
Partition runs(const HostOrDevice& where, Index rows, Index size);

/// Returns tiles of about `size` rows that are close in the graph, however the rows are numbered.
Partition compact_tiles(const HostOrDevice& where, const Graph& graph,
                        const MatrixProperties& properties, Index size);

/// Returns the number of rows in each block that `bands` makes for `size`.
Index band_rows(const MatrixProperties& properties, Index size);

/// Returns blocks of at least `size` rows, each coupled only to the one before and the one after.
Partition bands(const HostOrDevice& where, Index rows, const MatrixProperties& properties,
                Index size);

/// Returns such bands for a badly numbered graph on the host, in reverse Cuthill-McKee order.
Partition renumbered_bands(const Graph& graph, const MatrixProperties& properties, Index size);

}  // namespace millrace::sparse::detail

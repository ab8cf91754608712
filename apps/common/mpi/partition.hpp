// Divides the rows of a grid among the ranks.
#pragma once

#include <millrace/runtime/options.hpp>

#include "common/field/field2d.hpp"
#include "common/mpi/mpi_session.hpp"

namespace millrace::apps {

/// The arrays that a rank needs. Each is as large as the rank's share of the grid.
struct MemoryNeed {
  /// The number of the app's own arrays, not counting those in mapped files.
  int in_memory = 1;
  /// Whether the app writes PNG files.
  bool has_pictures = false;
  /// The number of arrays that the solver reads, including the field.
  int operands = 1;
  /// Whether the solver keeps a copy of the field to roll back to.
  bool keeps_rollback_copy = false;
  /// The arrays of a multigrid solver, which replace those of relaxation.
  int multigrid_arrays = 0;
};

/// Returns this rank's rows. Throws if there are too many ranks for the grid, or if the ranks on
/// this host would not fit into its memory. This call is collective.
LocalRows partition_rows(MpiSession& mpi, const GridSize& size, const MemoryNeed& need,
                         const Options& options);

}  // namespace millrace::apps

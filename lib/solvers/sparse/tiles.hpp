#pragma once

/// \file
/// Ways to cut the rows into blocks. Each depends on the pattern alone.

#include "solvers/sparse/survey.hpp"

namespace millrace::sparse::detail {

/// Runs of `size` rows.
Partition runs(const Site& where, Index rows, Index size);

/// Compact tiles of about `size` rows, however the rows are numbered.
Partition compact_tiles(const Site& where, const Graph& graph, const Survey& properties,
                        Index size);

/// The rows of a band, for `bands` of at least `size`.
Index band_rows(const Survey& properties, Index size);

/// Blocks that have entries only in themselves, the one before and the one after.
Partition bands(const Site& where, Index rows, const Survey& properties, Index size);

/// The same for a badly numbered graph on the host, in reverse Cuthill-McKee order.
Partition renumbered_bands(const Graph& graph, const Survey& properties, Index size);

}  // namespace millrace::sparse::detail

// Colours the rows of a matrix so that no entry couples two rows of one colour. Unlike the fast
// colourings of Kokkos Kernels, these depend only on the sparsity pattern.
#pragma once

#include "solvers/sparse/setup/matrix_analysis.hpp"

namespace millrace::sparse::detail {

/// Colours a symmetric graph. No row's colour exceeds its number of neighbours.
Partition greedy_colours(const HostOrDevice& where, const Graph& symmetric);

/// Colours any graph with few colours, and with two if that is possible.
Partition few_colours(const HostOrDevice& where, const Graph& graph,
                      const MatrixProperties& properties);

/// Computes a level schedule: a sweep through these colours equals a sweep in natural order.
Partition natural_colours(const HostOrDevice& where, const Graph& graph);

}  // namespace millrace::sparse::detail

#pragma once

/// \file
/// Sets of rows that share no entry, in either direction. They depend on the pattern alone, which
/// the fast colourings of Kokkos Kernels do not.

#include "solvers/sparse/partition.hpp"
#include "solvers/sparse/survey.hpp"

namespace millrace::sparse::detail {

/// No row has a higher colour than it has neighbours.
Partition greedy_colours(const Site& site, const Graph& symmetric);

/// Few colours, and two where two will do.
Partition few_colours(const Site& site, const Graph& graph, const Survey& survey);

/// Colours that rise along every entry, so that taking them in turn gives what natural order does.
Partition natural_colours(const Site& site, const Graph& graph);

}  // namespace millrace::sparse::detail

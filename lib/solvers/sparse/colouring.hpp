#pragma once

/// \file
/// Sets of rows that share no entry, in either direction. They depend on the pattern alone, which
/// the fast colourings of Kokkos Kernels do not.

#include "solvers/sparse/survey.hpp"

namespace millrace::sparse::detail {

/// No row has a higher colour than it has neighbours.
Partition greedy_colours(const Site& where, const Graph& symmetric);

/// Few colours, and two where two will do.
Partition few_colours(const Site& where, const Graph& graph, const Survey& properties);

/// Colours that rise along every entry, so that taking them in turn gives what natural order does.
Partition natural_colours(const Site& where, const Graph& graph);

}  // namespace millrace::sparse::detail

#pragma once

/// \file
/// Deals a grid out to the ranks.

#include <millrace/runtime/options.hpp>

#include "common/plane.hpp"
#include "common/world.hpp"

namespace millrace::apps {

/// How many arrays of its part's size a rank needs.
struct Demand {
  /// The app's own, apart from those in mapped files.
  int in_memory = 1;
  /// Whether the app draws the grid.
  bool has_pictures = false;
  /// The field and the other arrays that the solver reads.
  int operands = 1;
  /// Whether the solver keeps a copy of the field to go back to.
  bool recovers = false;
};

/// This rank's part. Throws if the ranks are too many for the grid, or if those on this host would
/// not fit into its memory. It is collective.
Part part_of(World& world, const GridSize& size, const Demand& demand, const Options& options);

}  // namespace millrace::apps

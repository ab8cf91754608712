#pragma once

#include <cstddef>
#include <millrace/core/index.hpp>

namespace millrace {

/// How a `GridSolver` runs a call.
struct GridPlan {
  /// Whether the field stays on the host, and goes through the device in slabs.
  bool streams = false;
  /// The layers in a slab, along the field's slowest dimension.
  Index slab = 0;
  /// The most sweeps in one trip over the link, or between two exchanges of halos. Zero if there
  /// are neither.
  Index depth = 0;
  /// The memory that it takes in the space, apart from what is there already.
  std::size_t device_bytes = 0;
  /// Whether each sweep checks the indices of windows, and so has no time tiles.
  bool checks_windows = false;
  /// Whether the update may hold a View or a pointer into the field. Each sweep is then copied
  /// there, and has no time tiles.
  bool holds_field = false;
};

}  // namespace millrace

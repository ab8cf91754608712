#pragma once

/// \file
/// What `GridSolver::plan` reports.

#include <cstddef>
#include <millrace/core/index.hpp>

namespace millrace {

/// How a `GridSolver` runs a call.
struct GridPlan {
  /// Whether the field stays on the host, and goes through the device in slabs.
  bool streams = false;
  /// The layers in a slab, along the field's slowest dimension.
  Index slab = 0;
  /// The most sweeps in one trip through the device, or between two exchanges of halos. It is zero
  /// if the call neither streams nor has several ranks.
  Index depth = 0;
  /// The memory that the call allocates in the execution space's memory.
  std::size_t device_bytes = 0;
  /// Whether each sweep checks the indices of windows, and so has no time tiles.
  bool checks_windows = false;
  /// Whether the update may reach the field apart from its Point. The result of each sweep is
  /// then copied to the field, and there are no time tiles.
  bool holds_field = false;
};

}  // namespace millrace

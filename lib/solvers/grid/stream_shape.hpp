#pragma once

#include <optional>

#include "solvers/grid/rig.hpp"

namespace millrace::detail::grid {

/// How a field goes through the device.
struct StreamShape {
  /// The most sweeps in a trip, and the most levels in one of its passes.
  int depth = 1;
  int levels = 1;
  /// Whether a trip of that depth has room for a measure too.
  bool folds = true;
  /// The layers that a trip takes from a neighbour.
  int halo = 0;
  /// The layers that a pass takes at a time. They cross the link in whole pieces.
  int slab = 1;
  int piece = 1;
  /// The pipeline's buffers for a piece, in each direction.
  int slots = 1;
  /// The layers in each of the two buffers that sweeps go to and fro between.
  int held = 0;
  /// The device memory of the windows that stay whole, of the buffers that sweeps use, and of the
  /// pipeline.
  Index whole_bytes = 0;
  Index work_bytes = 0;
  Index slot_bytes = 0;
  /// In sweeps.
  double check_cost = 1;

  [[nodiscard]] Index bytes() const { return whole_bytes + work_bytes + slot_bytes; }
};

/// How many more layers a window's buffer has than the field's.
inline int window_margin(const Part& part) { return 5 * part.reach(); }

/// Whether a window goes through the device with the field.
bool is_streamed(Rig& rig, std::size_t window);

/// Whether there is any shape for this rank.
bool can_stream(Rig& rig);
Index least_stream_bytes(Rig& rig);

/// The fastest within `limit`, which is at least `least_stream_bytes`, with this `depth` or any.
StreamShape shape_stream(Rig& rig, Index limit, std::optional<int> depth = {});

}  // namespace millrace::detail::grid

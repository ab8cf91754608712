// Streams the layers of host arrays through the device, and calls back for each piece.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "solvers/grid/slab_view.hpp"

namespace millrace::detail::grid {

/// A job for the pipeline, whose iterations are layers.
struct Feed {
  /// Host memory that goes through the device.
  struct Array {
    std::string label;
    SlabView layers;
    /// The iteration that touches its first layer.
    int start = 0;
    /// How many layers beyond its own an iteration touches.
    int ahead = 0;
    /// If so, all of it is written and none read. It may be memory that the others have left.
    bool is_written = false;
  };

  IntInterval iterations;
  std::vector<Array> arrays;
  /// Launches the work of some iterations, given what they touch of each array on the device.
  std::function<void(IntInterval, std::span<const SlabView>)> visit;
};

/// `held_bytes` count towards the executor's peak.
void run(const ExecutorContext& context, const Feed& feed, Index held_bytes);

}  // namespace millrace::detail::grid

// Plans the streaming of a field that is too large for the device.
#pragma once

#include <optional>

#include "solvers/grid/solver_state.hpp"

namespace millrace::detail::grid {

/// A *trip* takes the whole field from the host through the device once, and runs many sweeps.
struct StreamingPlan {
  /// The most sweeps in a trip, and the most substeps in one of its tiled passes.
  int depth = 1;
  int substeps = 1;
  /// Whether a trip of that depth can include a convergence check.
  bool includes_check = true;
  /// The layers that a trip needs from a neighbouring rank.
  int halo = 0;
  /// The layers that a pass computes at a time, and the layers in one transfer, which divide them.
  int slab = 1;
  int piece = 1;
  /// The pipeline's buffers for a piece, in each direction.
  int slots = 1;
  /// The layers in each of the two buffers that the passes alternate between.
  int buffer_layers = 0;
  /// The device memory of the windows that stay whole, of the buffers that sweeps use, and of the
  /// pipeline.
  Index whole_bytes = 0;
  Index work_bytes = 0;
  Index slot_bytes = 0;
  /// The time of a convergence check, in sweeps.
  double check_cost = 1;

  [[nodiscard]] Index bytes() const { return whole_bytes + work_bytes + slot_bytes; }
};

/// How many more layers a window's buffer has than the field's.
inline int window_margin(const Subdomain& subdomain) { return 5 * subdomain.radius(); }

/// Whether a window goes through the device with the field.
bool is_streamed(GridSolverState& state, std::size_t window);

/// Whether this rank can stream its field, which must be on the host and not in natural order.
bool can_stream(GridSolverState& state);
Index least_stream_bytes(GridSolverState& state);

/// The fastest plan within `limit` bytes, which must be at least `least_stream_bytes`. If `depth`
/// is given, the plan has that depth.
StreamingPlan plan_streaming(GridSolverState& state, Index limit, std::optional<int> depth = {});

}  // namespace millrace::detail::grid

// Works out how a pass treats each array: its margins, its checks, and whether it is streamed.
#pragma once

#include "engine/fused/plan/pass_shape.hpp"

namespace millrace::detail {

struct ArrayRole {
  /// Its pages go through the ring. Otherwise kernels reach them where they are.
  bool is_streamed = false;
  /// It is a table that several loops hold, so the pass finds out which of them change it.
  bool is_watched = false;
  /// What is discarded when the pass ends, unless a use that `wants_touches` finds any.
  IntervalSet dead_after;
  /// What the pass would move over the link, in its busier direction, if the array were spilled.
  Index link_bytes = 0;
  /// The loops touch it, but its values are discarded both before and after.
  bool is_temporary = false;
};

/// Widens each footprint by `margin` layers, since an upwind branch may go the other way later.
/// Sets the planner's members of `shape`, and returns a role for each array.
std::vector<ArrayRole> assign_roles(PassShape& shape, Index margin);

}  // namespace millrace::detail

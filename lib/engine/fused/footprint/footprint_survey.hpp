// Runs a loop for real, and finds out meanwhile what it touches.
#pragma once

#include <millrace/runtime/detail/executor_context.hpp>

#include "engine/fused/footprint/loop_footprint.hpp"

namespace millrace::detail {

/// The first and the last layers run as thin slices whose accesses are tallied. A `PagedSweep` runs
/// those between, while their offsets are checked against what the first slices predict. So a loop
/// that follows no rule in the middle of its range is found out now, while it is still right.
///
/// `earlier` is null, or what an earlier survey of the loop has found.
LoopFootprint survey_loop(const ExecutorContext& context, const Stage& stage,
                          const LoopFootprint* earlier);

}  // namespace millrace::detail

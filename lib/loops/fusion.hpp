// Decides which consecutive stages of a chain are fused into one pass over the data.
#pragma once

#include <span>
#include <vector>

#include "engine/access/window_visitors.hpp"
#include "engine/run/job.hpp"

namespace millrace::detail {

struct FusedPasses {
  /// The range of stages in each pass.
  std::vector<Interval> list;
  /// The scratch arrays that several passes share, and that stay whole on the device.
  std::vector<AliasGroup> kept_scratch;
  Index kept_bytes = 0;
  /// The windows of each stage, without their specs. Those on scratch that passes share have become
  /// `kept_on_device`, or are written back to the host.
  std::vector<std::vector<WindowUse>> uses;
};

/// Makes each pass as long as the memory limit allows, unless shorter ones are faster. A stage
/// whose entry in `begins` is true starts a new pass. The result is cached.
/// \throws MemoryLimitError
FusedPasses partition_into_passes(const ExecutorContext& context, const AnyExecutionSpace& instance,
                                  std::span<const Stage> stages, const std::vector<bool>& begins);

PlacementCheck check_placement(const ExecutorContext& context, const Stage& stage);

/// Whether the stage has iterations, and a window that must be streamed.
bool must_stream(const ExecutorContext& context, const Stage& stage);

}  // namespace millrace::detail

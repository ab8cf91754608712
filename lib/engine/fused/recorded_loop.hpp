// A loop that waits to run in a fused pass.
#pragma once

#include <millrace/runtime/detail/executor_context.hpp>

#include "engine/fused/footprint/loop_footprint.hpp"

namespace millrace::detail {

struct RecordedLoop {
  ExecutorContext context;
  /// It owns `stage.loop`. It is null for a reduction, whose caller waits for the pass.
  std::shared_ptr<const Loop> owner;
  Stage stage;
  std::shared_ptr<LoopFootprint> footprint;
  /// What is discarded between this loop and the next.
  std::vector<ViewUse> discards = {};  // NOLINT(readability-redundant-member-init)
};

}  // namespace millrace::detail

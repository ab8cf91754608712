// Records loops on spilled Views, and runs them as fused passes once a result is needed.
#pragma once

#include <millrace/runtime/detail/executor_context.hpp>

#include "engine/access/stage.hpp"

namespace millrace::detail {

/// Records the loop, or runs it: after the recorded loops, or if it is a reduction as the last of
/// them. The stage has Views on a device that has spilled pages, and no windows.
void record_or_run(const ExecutorContext& context, Stage stage, bool holds_plain_memory);

/// Records a discard of an array that a recorded loop holds. Returns false if none does.
bool record_discard(const ViewUse& view);

}  // namespace millrace::detail

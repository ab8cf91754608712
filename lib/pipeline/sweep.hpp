// Runs fused loops on a CPU, in chunks that stay in the cache.
#pragma once

#include "pipeline/job.hpp"
#include "pipeline/sweep_planner.hpp"

namespace millrace::detail {

/// Arrays are used where they are, and only scratch gets a buffer. Indices are still checked, since
/// the lags rely on what the windows declare. Returns false, with nothing run, if it has no plan.
bool sweep(const Context& context, const Job& job);

}  // namespace millrace::detail

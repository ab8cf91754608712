#pragma once

/// \file
/// A pass on a CPU, in chunks that stay in the cache. Arrays are used where they are, and only
/// scratch gets a buffer. Indices are watched, as the lags rest on what the windows declare.

#include "pipeline/job.hpp"
#include "pipeline/sweep_planner.hpp"

namespace millrace::detail {

/// False, with nothing done, if it has no plan.
bool sweep(const Context& context, const Job& job);

}  // namespace millrace::detail

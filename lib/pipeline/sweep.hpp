#pragma once

/// \file
/// A pass on a CPU, in chunks that stay in the cache. Arrays are used where they are, and only
/// scratch gets a buffer. Indices are watched, as the lags rest on what the windows declare.

#include <optional>

#include "pipeline/job.hpp"

namespace millrace::detail {

/// Nothing if the stages would gain nothing, or their scratch does not fit the limit.
std::optional<JobPlan> plan_sweep(const Options& options, const Instance& instance,
                                  std::span<const Stage> stages);

/// False, with nothing done, if it has no plan.
bool sweep(const Context& context, const Job& job);

}  // namespace millrace::detail

// Chooses the split index and the chunk size that keep fused loops in a CPU's cache.
#pragma once

#include <millrace/runtime/detail/any_execution_space.hpp>
#include <optional>

#include "engine/plan/planner.hpp"

namespace millrace::detail {

/// Empty if the stages would gain nothing, or if their scratch does not fit the memory limit.
std::optional<JobPlan> search_cache_blocking(const Options& options,
                                             const AnyExecutionSpace& instance,
                                             std::span<const Stage> stages);
/// The same, but from the plan cache if an equal job has been planned before.
std::optional<JobPlan> plan_cache_blocking(const Options& options,
                                           const AnyExecutionSpace& instance,
                                           std::span<const Stage> stages);

/// False if the stages certainly run faster in place, as on a GPU or when all fits in the cache.
bool may_gain_from_blocking(const Options& options, const AnyExecutionSpace& instance,
                            std::span<const Stage> stages);

}  // namespace millrace::detail

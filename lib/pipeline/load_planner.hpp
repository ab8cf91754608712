#pragma once

#include "pipeline/load.hpp"
#include "pipeline/planner.hpp"

namespace millrace::detail {

/// `make_plan` for a job with windows over structs. What they own may have any size, so it tries
/// chunks against the data itself, and thereby meets every bad length before anything has moved.
/// \throws MemoryLimitError, ArgumentError
JobPlan plan_with_loads(std::span<const Stage> stages, std::vector<NestedUse> uses,
                        const IsResident& is_resident, const Options& options,
                        const DeviceSize& size, Device& device);

}  // namespace millrace::detail

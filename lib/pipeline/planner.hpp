#pragma once

#include <cstddef>
#include <millrace/pipeline/plan.hpp>
#include <millrace/runtime/options.hpp>
#include <span>
#include <vector>

#include "pipeline/layout.hpp"

namespace millrace::detail {

struct DeviceSize {
  std::size_t memory_bytes = 0;
  /// The threads that it takes to fill the device.
  Index concurrency = 1;
};

/// All that is decided before a job runs.
struct JobPlan {
  std::vector<JobArray> arrays;
  Schedule schedule;
  int depth;
  Layout layout;
  std::size_t memory_limit;
};

/// Chooses the index to cut, the chunk and the number of buffers. A pure function.
/// \throws MemoryLimitError
JobPlan make_plan(std::span<const Stage> stages, const IsResident& is_resident,
                  const Options& options, const DeviceSize& device);

/// What users see of a plan.
Plan summarise(const JobPlan& plan, const std::string& label);

}  // namespace millrace::detail

#pragma once

#include <cstddef>
#include <millrace/core/error.hpp>
#include <millrace/runtime/options.hpp>
#include <optional>
#include <span>
#include <vector>

#include "pipeline/layout.hpp"

namespace millrace::detail {

struct DeviceSize {
  std::size_t memory_bytes = 0;
  /// The threads that it takes to fill the device.
  Index concurrency = 1;
};

/// The slots for the windows over structs with mappers. There is one for each step in flight.
struct LoadSlots {
  std::vector<NestedUse> uses;
  Index offset = 0;
  Index slot_bytes = 0;
  /// Of the loads of all steps.
  Index total_bytes = 0;
};

/// All that is decided before a job runs.
struct JobPlan {
  std::vector<JobArray> arrays;
  Timetable timetable;
  int depth;
  Layout layout;
  std::size_t memory_limit;
  LoadSlots loads;
};

/// Chooses the index to cut, the chunk and the number of buffers. A pure function.
/// \throws MemoryLimitError
JobPlan make_plan(std::span<const Stage> stages, const IsResident& is_resident,
                  const Options& options, const DeviceSize& device,
                  std::optional<int> only_cut = std::nullopt);

/// The device memory of the smallest plan, or any figure up to `room` if there is a plan for that.
Index minimum_bytes(std::span<const Stage> stages, const IsResident& is_resident,
                    const Options& options, Index room);

/// The user's limit, or a modest one that grows for a job whose smallest plan needs most of it.
Index limit_for(Index minimum, const Options& options, const DeviceSize& device);

/// Says that `subject`, or a job, needs more than `limit`.
MemoryLimitError limit_error(const std::string& subject, Index minimum, Index limit,
                             const Options& options);
MemoryLimitError limit_error(std::span<const Stage> stages, Index minimum, Index limit,
                             const Options& options);

}  // namespace millrace::detail

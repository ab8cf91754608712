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
  /// The memory that nothing else uses. Only a long chain, or one with scratch, needs to know.
  Index spare_bytes = 0;
};

/// The default limit grows with the stages of a pass that has more than these.
inline constexpr Index short_chain = 8;

/// What the best plan of a job is like.
struct Estimate {
  /// The device memory of the smallest plan. If that exceeds the limit, the rest is zero.
  Index minimum = 0;
  Index steps = 0;
  /// Its time, as the bytes that the link would carry meanwhile, and those that it does carry.
  double cost = 0;
  double link_bytes = 0;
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

Estimate estimate(std::span<const Stage> stages, const IsResident& is_resident,
                  const Options& options, const DeviceSize& device);

/// The device memory of the smallest plan, or any figure up to `room` if there is a plan for that.
Index minimum_bytes(std::span<const Stage> stages, const IsResident& is_resident,
                    const Options& options, Index room);

/// The user's limit, or a modest one. That grows for a job of many `stages`, and for one whose
/// smallest plan needs most of it.
Index limit_for(Index minimum, const Options& options, const DeviceSize& device, Index stages = 1);

/// Says that `subject`, or a job, needs more than `limit`.
MemoryLimitError limit_error(const std::string& subject, Index minimum, Index limit,
                             const Options& options);
MemoryLimitError limit_error(std::span<const Stage> stages, Index minimum, Index limit,
                             const Options& options);

}  // namespace millrace::detail

// Plans how a job streams: the loop index to split, the chunk size and the number of buffers.
// A job is a list of fused loops, its stages. In each step, the stages run over one chunk.
#pragma once

#include <cstddef>
#include <millrace/core/error.hpp>
#include <millrace/runtime/options.hpp>
#include <optional>
#include <span>
#include <vector>

#include "engine/plan/buffer_layout.hpp"

namespace millrace::detail {

struct DeviceSize {
  std::size_t memory_bytes = 0;
  /// The number of threads that fills the device.
  Index concurrency = 1;
  /// The free device memory. It is 0 for a short chain without scratch, as asking for it is slow.
  Index spare_bytes = 0;
  /// Whether the user has set `memory_bytes` as a budget, which then caps any memory limit.
  bool is_budget = false;
};

/// The default memory limit grows with the number of stages, if a job has more than this many.
inline constexpr Index short_chain = 8;

/// The size and cost of a job's best plan.
struct PlanEstimate {
  /// The device memory of the smallest plan. If that exceeds the limit, the other fields are zero.
  Index minimum = 0;
  Index steps = 0;
  double cost = 0;        ///< The run time, as the bytes that could be transferred in that time.
  double link_bytes = 0;  ///< The bytes that the job transfers between host and device.
};

/// The device buffers (slots) for windows over structs with mappers, one for each step in flight.
struct NestedSlots {
  std::vector<NestedUse> uses;
  Index offset = 0;
  Index slot_bytes = 0;
  Index total_bytes = 0;  ///< Summed over all steps.
};

/// Everything that is decided before a job runs. `depth` is the number of steps in flight.
struct JobPlan {
  std::vector<AliasGroup> groups;
  StageSchedule schedule;
  int depth;
  BufferLayout layout;
  std::size_t memory_limit;
  NestedSlots nested;

  /// The buffers of `group`, which must be an element of `groups`.
  [[nodiscard]] const SlotRing& ring_of(const AliasGroup& group) const {
    return layout.rings[&group - groups.data()];
  }
};

/// Returns the fastest plan within the memory limit, as a pure function of the arguments.
/// `only_split` fixes the loop index to split. \throws MemoryLimitError if no plan fits.
JobPlan make_plan(std::span<const Stage> stages, const IsResident& is_resident,
                  const Options& options, const DeviceSize& device,
                  std::optional<int> only_split = std::nullopt);

PlanEstimate estimate_plan(std::span<const Stage> stages, const IsResident& is_resident,
                           const Options& options, const DeviceSize& device);

/// The device memory of the smallest plan, or that of any plan that fits in `room`.
Index minimum_bytes(std::span<const Stage> stages, const IsResident& is_resident,
                    const Options& options, Index room);

/// The user's memory limit, or the default. The default grows for a job of many `stages`, and for
/// one whose smallest plan, of `minimum` bytes, needs more than half of it.
Index limit_for(Index minimum, const Options& options, const DeviceSize& device, Index stages = 1);

/// The error which says that `subject`, or the job of `stages`, needs more memory than `limit`.
MemoryLimitError limit_error(const std::string& subject, Index minimum, Index limit,
                             const Options& options);
MemoryLimitError limit_error(std::span<const Stage> stages, Index minimum, Index limit,
                             const Options& options);

}  // namespace millrace::detail

// A job of fused loops, and its two ways to run: streamed, or cache-blocked on a CPU.
#pragma once

#include <millrace/runtime/detail/executor_context.hpp>
#include <mutex>
#include <span>
#include <stop_token>

#include "engine/plan/planner.hpp"
#include "runtime/device.hpp"

namespace millrace::detail {

class PagedSteps;

/// Loops that run interleaved, chunk by chunk, with the same results as one after another.
struct FusedJob {
  AnyExecutionSpace instance;
  std::span<const Stage> stages;
  std::stop_token stop;
  /// Set if the job is part of a loop on Views, and its windows stand for their spilled pages.
  PagedSteps* paged = nullptr;
  /// The plans of a chain's passes are cached. A single loop is planned faster than it starts.
  bool in_chain = false;
};

/// A predicate for whether kernels on `device` use a window's data where it is.
IsResident residence_on(Device& device);
DeviceSize device_size(Device& device, const AnyExecutionSpace& instance,
                       std::span<const Stage> stages);

/// Waits until no other job of the executor runs. A loop inside a callback takes no lock, because
/// it belongs to the job that made the call.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_executor(const ExecutorContext& context);

[[nodiscard]] JobPlan plan_streamed(const ExecutorContext& context, const FusedJob& job);

/// Streams a job from this thread. `kept_bytes` are added to its peak memory in the statistics.
void run_streamed(const ExecutorContext& context, const FusedJob& job, Index kept_bytes);

/// Runs a job on a CPU, in chunks that stay in the cache. Returns false, and runs nothing, if there
/// is no plan for that.
bool run_cache_blocked(const ExecutorContext& context, const FusedJob& job);

}  // namespace millrace::detail

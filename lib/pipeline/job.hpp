// A job of fused loops, and its two ways to run: streamed, or cache-blocked on a CPU.
#pragma once

#include <millrace/runtime/detail/context.hpp>
#include <mutex>
#include <span>
#include <stop_token>

#include "pipeline/planner.hpp"
#include "runtime/device.hpp"

namespace millrace::detail {

/// Loops that run interleaved, chunk by chunk, with the same results as one after another.
struct Job {
  Instance instance;
  std::span<const Stage> stages;
  std::stop_token stop;
};

/// A predicate for whether kernels on `device` use a window's data where it is.
IsResident residence_on(Device& device);
DeviceSize size_of(Device& device, const Instance& instance, std::span<const Stage> stages);

/// Waits until no other job of the executor runs. A loop inside a callback takes no lock, because
/// it belongs to the job that made the call.
[[nodiscard]] std::unique_lock<std::recursive_mutex> take_turn(const Context& context);

[[nodiscard]] JobPlan plan_stream(const Context& context, const Job& job);

/// Streams a job from this thread. `kept_bytes` are added to its peak memory in the statistics.
void stream(const Context& context, const Job& job, Index kept_bytes);

/// Runs a job on a CPU, in chunks that stay in the cache. Returns false, and runs nothing, if there
/// is no plan for that.
bool sweep(const Context& context, const Job& job);

}  // namespace millrace::detail

#pragma once

#include <millrace/runtime/detail/context.hpp>
#include <mutex>
#include <span>
#include <stop_token>

#include "pipeline/planner.hpp"
#include "runtime/device.hpp"

namespace millrace::detail {

/// Stages that give what they would give one after another, though each chunk passes through all.
struct Job {
  Instance instance;
  std::span<const Stage> stages;
  std::stop_token stop;
};

/// Whether kernels on `device` use a window's data where it is.
IsResident residence_on(Device& device);
DeviceSize size_of(Device& device, const Instance& instance, std::span<const Stage> stages);

/// Waits until no other job of the executor runs. A loop inside a callback is part of its job.
[[nodiscard]] std::unique_lock<std::recursive_mutex> take_turn(const Context& context);

[[nodiscard]] JobPlan plan_stream(const Context& context, const Job& job);

/// Drives a job on this thread. `held_bytes` of the device count towards its peak besides its own.
void stream(const Context& context, const Job& job, Index held_bytes);

}  // namespace millrace::detail

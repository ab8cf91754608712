// Plans a fused job for its device, and streams it.
#include "engine/run/job.hpp"

#include "core/arithmetic.hpp"
#include "engine/nested/nested_chunk.hpp"
#include "engine/plan/plan_cache.hpp"
#include "engine/run/plan_runner.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {

IsResident residence_on(Device& device) {
  return [&device](const WindowUse& use) {
    const Storage& storage = use.spec->storage;
    return use.kept_on_device || use.aliased || storage.placement == Placement::mapped ||
           device.backend().memory_kind_of(storage.array) == MemoryKind::device;
  };
}

DeviceSize device_size(Device& device, const AnyExecutionSpace& instance,
                       std::span<const Stage> stages) {
  // Asking the driver for the free memory takes longer than a short loop does.
  const bool may_take_more = std::ssize(stages) > short_chain ||
                             (stages.size() > 1 && std::ranges::any_of(stages, has_scratch));
  return {.memory_bytes = static_cast<std::size_t>(device.memory().budget()),
          .concurrency = instance.concurrency,
          .spare_bytes = may_take_more ? device.memory().spare_bytes() : 0,
          .is_budget = device.memory().has_own_budget()};
}

std::unique_lock<std::recursive_mutex> lock_executor(const ExecutorContext& context) {
  if (StepBindings::is_launching()) return {};
  return std::unique_lock(context.state->job_mutex());
}

JobPlan plan_streamed(const ExecutorContext& context, const FusedJob& job) {
  const std::shared_ptr<Device> device = context.state->device(job.instance);
  const IsResident is_resident = residence_on(*device);
  const DeviceSize size = device_size(*device, job.instance, job.stages);
  std::vector<NestedUse> nested = nested_uses(job.stages);
  if (!nested.empty())
    return plan_nested(job.stages, std::move(nested), is_resident, context.options, size, *device);
  const auto search = [&] { return make_plan(job.stages, is_resident, context.options, size); };
  if (!job.in_chain) return search();
  return cached<JobPlan>(PlanKey(job.stages, is_resident, context.options, size), search);
}

void run_streamed(const ExecutorContext& context, const FusedJob& job, Index kept_bytes) {
  const auto lock = lock_executor(context);
  // Host threads read the arrays, so the host itself must wait for earlier work.
  context.instance.fence();
  job.instance.fence();
  const JobPlan plan = plan_streamed(context, job);
  const std::shared_ptr<Device> device = context.state->device(job.instance);
  CallMetrics metrics(context.options.trace);
  metrics.run_and_record(*context.state, device.get(), [&] {
    PlanRunner pipeline(job, plan, context.options, *device, metrics);
    metrics.statistics.peak_bytes = plan.layout.bytes + kept_bytes;
    metrics.statistics.loops = job.stages.size();
    pipeline.run();
  });
}

}  // namespace millrace::detail

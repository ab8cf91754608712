// Plans a fused job for its device, and streams it.
#include "pipeline/job.hpp"

#include "core/arithmetic.hpp"
#include "pipeline/load.hpp"
#include "pipeline/pipeline.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {

IsResident residence_on(Device& device) {
  return [&device](const Use& use) {
    const Storage& storage = use.declaration->storage;
    return use.held || use.aliased || storage.placement == Placement::mapped ||
           device.backend().locate(storage.array) == Memory::device;
  };
}

DeviceSize size_of(Device& device, const Instance& instance, std::span<const Stage> stages) {
  // Asking the driver for the free memory takes longer than a short loop does.
  const bool may_take_more = std::ssize(stages) > short_chain ||
                             (stages.size() > 1 && std::ranges::any_of(stages, has_scratch));
  return {.memory_bytes = device.backend().memory_bytes(),
          .concurrency = instance.concurrency,
          .spare_bytes = may_take_more ? as_index(device.backend().free_bytes() +
                                                  device.buffers().idle_bytes())
                                       : 0};
}

std::unique_lock<std::recursive_mutex> take_turn(const Context& context) {
  if (Bindings::is_launching()) return {};
  return std::unique_lock(context.state->turn());
}

JobPlan plan_stream(const Context& context, const Job& job) {
  const std::shared_ptr<Device> device = context.state->device(job.instance);
  const IsResident is_resident = residence_on(*device);
  const DeviceSize size = size_of(*device, job.instance, job.stages);
  std::vector<NestedUse> nested = nested_uses(job.stages);
  return nested.empty() ? make_plan(job.stages, is_resident, context.options, size)
                        : plan_with_loads(job.stages, std::move(nested), is_resident,
                                          context.options, size, *device);
}

void stream(const Context& context, const Job& job, Index kept_bytes) {
  const auto lock = take_turn(context);
  // Host threads read the arrays, so the host itself must wait for earlier work.
  context.instance.fence();
  job.instance.fence();
  const JobPlan plan = plan_stream(context, job);
  const std::shared_ptr<Device> device = context.state->device(job.instance);
  Records metrics(context.options.trace);
  metrics.keep(*context.state, device.get(), [&] {
    Pipeline pipeline(job, plan, context.options, *device, metrics);
    metrics.statistics.peak_bytes = plan.layout.bytes + kept_bytes;
    metrics.statistics.loops = job.stages.size();
    pipeline.run();
  });
}

}  // namespace millrace::detail

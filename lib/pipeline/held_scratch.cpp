// Keeps the scratch arrays that several passes of a chain share on the device between them.
#include "pipeline/held_scratch.hpp"

#include <cstring>
#include <thread>

#include "pipeline/uniform_scratch.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

/// Fills the device's copy of a group with the one value that all its elements have on the host.
void fill(Device& device, const Instance& instance, std::span<const Stage> stages,
          const JobArray& group) {
  const StridedArray host = group.touched();
  const MemoryPool::Block value = device.reports().take(Index{1} << 16U);
  std::memcpy(value.get(), host.data, host.element_bytes);
  const Device::Lease queues = device.lease_queues();
  Queue& compute = *queues->compute;
  compute.attach(instance.stream);
  BoxSet filled;
  for (const Member& member : group.members) {
    const StridedArray& copy = stages[member.stage].uses[member.use].declaration->storage.array;
    const BoxSet rest = BoxSet(member.pattern.unwrapped().footprint(member.range)).without(filled);
    for (const Box& box : rest) {
      // Only the first element reads the value from the host. The others copy it on the device.
      const StridedArray elements = copy.section(box);
      const StridedArray first = elements.section({});
      compute.copy(broadcast(first, value.get()));
      compute.copy(broadcast(elements, first.data));
    }
    filled.add(rest);
  }
  for (const Queue::Mark end = compute.mark(); !compute.reached(end);) std::this_thread::yield();
}

}  // namespace

HeldScratch::HeldScratch(const Context& executor, const Instance& instance, std::span<Stage> stages,
                         std::span<const JobArray> groups, Purpose mode) {
  const std::shared_ptr<Device> device = executor.state->device(instance);
  const bool runs = mode == Purpose::run;
  if (runs) {
    executor.instance.fence();
    instance.fence();
  }
  // In these copies of the stages, a direction says only whether to upload and download.
  std::vector<Stage> clauses(stages.begin(), stages.end());
  std::vector<const JobArray*> uniform;
  for (const JobArray& group : groups) {
    const bool fills = runs && group.uploads() && !group.flat &&
                       is_uniform(group.touched(), device->copy_threads());
    if (fills) uniform.push_back(&group);
    for (const Member& member : group.members) {
      Direction& direction = clauses[member.stage].uses[member.use].direction;
      if (direction != Direction::to && direction != Direction::alloc) continue;
      direction = group.uploads() && !fills ? Direction::to : Direction::alloc;
    }
  }
  mapping_.emplace(executor, instance, clauses, mode, Lodging::Only::held);
  for (const JobArray& group : groups) {
    for (const Member& member : group.members) {
      stages[member.stage].uses[member.use].declaration =
          clauses[member.stage].uses[member.use].declaration;
    }
  }
  for (const JobArray* group : uniform) fill(*device, instance, stages, *group);
}

}  // namespace millrace::detail

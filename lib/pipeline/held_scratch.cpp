#include "pipeline/held_scratch.hpp"

#include <cstring>
#include <thread>

#include "pipeline/uniform_scratch.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

/// Sets the device's copy of `array` to the one value that the host's has.
void fill(Device& device, const Instance& instance, std::span<const Stage> stages,
          const JobArray& array) {
  const StridedArray host = array.touched();
  const MemoryPool::Block value = device.reports().take(Index{1} << 16U);
  std::memcpy(value.get(), host.data, host.element_bytes);
  const Device::Lease queues = device.lease_queues();
  Queue& compute = *queues->compute;
  compute.attach(instance.stream);
  BoxSet filled;
  for (const Member& member : array.members) {
    const StridedArray& copy = stages[member.stage].uses[member.use].declaration->storage.array;
    const BoxSet rest = BoxSet(member.pattern.unwrapped().footprint(member.range)).without(filled);
    for (const Box& box : rest) {
      // Only the first element takes the value over the link.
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
                         std::span<const JobArray> arrays, Purpose purpose) {
  const std::shared_ptr<Device> device = executor.state->device(instance);
  const bool runs = purpose == Purpose::run;
  if (runs) {
    executor.instance.fence();
    instance.fence();
  }
  // In these copies, a direction says only whether the use's elements are uploaded and returned.
  std::vector<Stage> clauses(stages.begin(), stages.end());
  std::vector<const JobArray*> uniform;
  for (const JobArray& array : arrays) {
    const bool fills = runs && array.uploads() && !array.flat &&
                       is_uniform(array.touched(), device->copy_threads());
    if (fills) uniform.push_back(&array);
    for (const Member& member : array.members) {
      Direction& direction = clauses[member.stage].uses[member.use].direction;
      if (direction != Direction::to && direction != Direction::alloc) continue;
      direction = array.uploads() && !fills ? Direction::to : Direction::alloc;
    }
  }
  lodging_.emplace(executor, instance, clauses, purpose, Lodging::Only::held);
  for (const JobArray& array : arrays) {
    for (const Member& member : array.members) {
      stages[member.stage].uses[member.use].declaration =
          clauses[member.stage].uses[member.use].declaration;
    }
  }
  for (const JobArray* array : uniform) fill(*device, instance, stages, *array);
}

}  // namespace millrace::detail

// Keeps the scratch arrays that several passes of a chain share alive between those passes.
#include "loops/shared_scratch.hpp"

#include <algorithm>
#include <cstring>
#include <thread>

#include "engine/access/uniform_scratch.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

/// Fills the device's copy of a group with the one value that all its elements have on the host.
void fill_on_device(Device& device, const AnyExecutionSpace& instance,
                    std::span<const Stage> stages, const AliasGroup& group) {
  const StridedArray host = group.touched();
  const PinnedPool::Allocation value = device.status_buffers().allocate(Index{1} << 16U);
  std::memcpy(value.get(), host.data, host.element_bytes);
  const Device::QueueLease queues = device.lease_queues(instance);
  Queue& compute = *queues->compute;
  BoxSet filled;
  for (const StageAccess& member : group.members) {
    const StridedArray& copy = stages[member.stage].uses[member.use].spec->storage.array;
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
  for (const Queue::Event end = compute.record_event(); !compute.is_complete(end);)
    std::this_thread::yield();
}

}  // namespace

SharedScratch::SharedScratch(std::span<const Stage> stages, const IsResident& is_resident)
    : streams_(is_resident != nullptr), uses_(stages.size()) {
  if (std::ranges::none_of(stages, has_scratch)) return;
  const IsResident stays = streams_ ? is_resident : [](const WindowUse& /*use*/) { return false; };
  for (AliasGroup& group :
       merge_aliases(group_per_window(stages, stays, 1), ReaderSharing::apart)) {
    if (group.resident || !group.has(Direction::alloc)) continue;
    for (const StageAccess& member : group.members) {
      uses_[member.stage].emplace_back(member.use, entries_.size());
    }
    const Interval span{group.members.front().stage, group.members.back().stage + 1};
    entries_.push_back({.group = std::move(group), .stages = span});
  }
}

std::vector<int> SharedScratch::shared_by(std::span<const Interval> passes) const {
  std::vector<int> shared;
  for (int e = 0; e < std::ssize(entries_); ++e) {
    const Interval& stages = entries_[e].stages;
    const auto pass = std::ranges::upper_bound(passes, stages.begin, {}, &Interval::end);
    if (!pass->contains(stages)) shared.push_back(e);
  }
  std::ranges::sort(shared, {},
                    [&](int e) { return std::pair(entries_[e].group.touched().bytes(), e); });
  return shared;
}

Index SharedScratch::keep_on_device(std::span<const int> groups) {
  for (Entry& entry : entries_) entry.kept = false;
  Index bytes = 0;
  for (const int e : groups) {
    entries_[e].kept = true;
    bytes += entries_[e].group.touched().bytes();
  }
  return bytes;
}

std::vector<AliasGroup> SharedScratch::kept_groups() const {
  std::vector<AliasGroup> groups;
  for (const Entry& entry : entries_) {
    if (entry.kept)
      groups.emplace_back(entry.group).plan_transfers(std::vector(uses_.size(), -1), true);
  }
  return groups;
}

void SharedScratch::adapt(std::span<Stage> stages, Index first) const {
  const Interval pass{first, first + std::ssize(stages)};
  for (Index s = pass.begin; s < pass.end; ++s) {
    for (const auto& [number, e] : uses_[s]) {
      const Entry& entry = entries_[e];
      if (pass.contains(entry.stages)) continue;
      WindowUse& use = stages[s - first].uses[number];
      use.kept_on_device = entry.kept;
      use.no_init = false;
      // Without streaming it lives in the user's array. Otherwise its last pass need not save it.
      if (!entry.kept && (!streams_ || entry.stages.end > pass.end)) demote_scratch(use);
    }
  }
}

std::unique_ptr<ScopedMapping> map_shared_scratch(const ExecutorContext& executor,
                                                  const AnyExecutionSpace& instance,
                                                  std::span<Stage> stages,
                                                  std::span<const AliasGroup> groups,
                                                  RunMode mode) {
  const std::shared_ptr<Device> device = executor.state->device(instance);
  const bool runs = mode == RunMode::execute;
  if (runs) {
    executor.instance.fence();
    instance.fence();
  }
  // In these copies of the stages, a direction says only whether to upload and download.
  std::vector<Stage> clauses(stages.begin(), stages.end());
  std::vector<const AliasGroup*> uniform;
  for (const AliasGroup& group : groups) {
    const bool fills = runs && group.uploads() && !group.flat &&
                       is_uniform(group.touched(), device->copy_threads());
    if (fills) uniform.push_back(&group);
    for (const StageAccess& member : group.members) {
      Direction& direction = clauses[member.stage].uses[member.use].direction;
      if (direction != Direction::to && direction != Direction::alloc) continue;
      direction = group.uploads() && !fills ? Direction::to : Direction::alloc;
    }
  }
  auto mapping = std::make_unique<ScopedMapping>(executor, instance, clauses, mode,
                                                 ScopedMapping::Windows::kept_on_device);
  for (const AliasGroup& group : groups) {
    for (const StageAccess& member : group.members) {
      stages[member.stage].uses[member.use].spec = clauses[member.stage].uses[member.use].spec;
    }
  }
  for (const AliasGroup* group : uniform) fill_on_device(*device, instance, stages, *group);
  return mapping;
}

}  // namespace millrace::detail

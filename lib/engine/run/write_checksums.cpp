// Detects writes through a window that `only` lists as `to`, by comparing checksums.
#include "engine/run/write_checksums.hpp"

#include <algorithm>

#include "engine/run/slot.hpp"

namespace millrace::detail {

WriteChecksums::WriteChecksums(const JobPlan& plan, std::size_t stages, std::byte* memory)
    : plan_(&plan), memory_(memory), opened_(stages), closed_(stages) {
  for (const AliasGroup& group : plan.groups) {
    // A single stage that writes a resident array loses no data, and races with no other stage.
    if (stages > 1 || !group.resident) add(group);
  }
  for (std::size_t g = 0; g < guards_.size(); ++g) {
    opened_[guards_[g].readers.front()->stage].push_back(g);
    closed_[guards_[g].readers.back()->stage].push_back(g);
  }
}

void WriteChecksums::add(const AliasGroup& group) {
  bool is_open = false;
  for (const std::span<const StageAccess> of_stage : group.by_stage()) {
    Guard guard{.group = &group, .readers = {}, .writers = {}};
    for (const StageAccess& member : of_stage) {
      if (member.declared_read_only) guard.readers.push_back(&member);
      if (member.direction != Direction::to) guard.writers.push_back(&member);
    }
    const bool writes = !guard.writers.empty();
    if (is_open && !writes) {
      std::ranges::copy(guard.readers, std::back_inserter(guards_.back().readers));
      continue;
    }
    is_open = !writes && !guard.readers.empty();
    if (!guard.readers.empty()) guards_.push_back(std::move(guard));
  }
}

void WriteChecksums::apply(const std::vector<std::size_t>& guards, Index step,
                           const Hash& hash) const {
  const StageSchedule& schedule = plan_->schedule;
  for (const std::size_t g : guards) {
    const Guard& guard = guards_[g];
    const AliasGroup& group = *guard.group;
    const auto touched = [&](const std::vector<const StageAccess*>& members) {
      BoxSet boxes;
      for (const StageAccess* member : members) {
        boxes.add(group.footprint(*member, schedule.range(member->stage, step, step + 1)));
      }
      return boxes;
    };
    for (const Box& box : touched(guard.readers).coalesced().without(touched(guard.writers))) {
      hash(group.resident ? group.frame.section(box)
                          : Slot(*plan_, group, memory_, step).elements_of(box),
           *guard.readers.front());
    }
  }
}

}  // namespace millrace::detail

// Detects writes through a window that `only` lists as `to`, by comparing checksums.
#include "pipeline/write_guards.hpp"

#include <algorithm>

#include "pipeline/slot.hpp"

namespace millrace::detail {

WriteGuards::WriteGuards(const JobPlan& plan, std::size_t stages, std::byte* memory)
    : plan_(&plan), memory_(memory), opened_(stages), closed_(stages) {
  for (std::size_t a = 0; a < plan.arrays.size(); ++a) {
    // A single stage that writes a resident array loses no data, and races with no other stage.
    if (stages > 1 || !plan.arrays[a].resident) add(a);
  }
  for (std::size_t g = 0; g < guards_.size(); ++g) {
    opened_[guards_[g].readers.front()->stage].push_back(g);
    closed_[guards_[g].readers.back()->stage].push_back(g);
  }
}

void WriteGuards::add(std::size_t group) {
  bool is_open = false;
  for (const std::span<const Member> of_stage : plan_->arrays[group].by_stage()) {
    Guard guard{.group = group, .readers = {}, .writers = {}};
    for (const Member& member : of_stage) {
      if (member.trusted) guard.readers.push_back(&member);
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

void WriteGuards::apply(const std::vector<std::size_t>& guards, Index step,
                        const Hash& hash) const {
  const Timetable& schedule = plan_->timetable;
  for (const std::size_t g : guards) {
    const Guard& guard = guards_[g];
    const JobArray& group = plan_->arrays[guard.group];
    const auto touched = [&](const std::vector<const Member*>& members) {
      BoxSet boxes;
      for (const Member* member : members) {
        boxes.add(group.footprint(*member, schedule.range(member->stage, step, step + 1)));
      }
      return boxes;
    };
    for (const Box& box : touched(guard.readers).rounded().without(touched(guard.writers))) {
      hash(group.resident ? group.frame.section(box)
                          : Slot(group, plan_->layout.buffers[guard.group], schedule, memory_, step)
                                .elements_of(box),
           *guard.readers.front());
    }
  }
}

}  // namespace millrace::detail

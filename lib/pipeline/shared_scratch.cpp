// Tracks which passes of a chain use each scratch array, and where it lives between them.
#include "pipeline/shared_scratch.hpp"

#include <algorithm>

namespace millrace::detail {

SharedScratch::SharedScratch(std::span<const Stage> stages, const IsResident& is_resident)
    : streams_(is_resident != nullptr), stage_count_(stages.size()), uses_(stages.size()) {
  if (std::ranges::none_of(stages, has_scratch)) return;
  const IsResident stays = streams_ ? is_resident : [](const Use& /*use*/) { return false; };
  for (JobArray& group : gather(arrays_of(stages, stays, 1), Readers::apart)) {
    if (group.resident || !group.has(Direction::alloc)) continue;
    for (const Member& member : group.members) {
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

Index SharedScratch::hold(std::span<const int> groups) {
  for (Entry& entry : entries_) entry.kept = false;
  Index bytes = 0;
  for (const int e : groups) {
    entries_[e].kept = true;
    bytes += entries_[e].group.touched().bytes();
  }
  return bytes;
}

std::vector<JobArray> SharedScratch::held() const {
  std::vector<JobArray> groups;
  for (const Entry& entry : entries_) {
    if (entry.kept) groups.emplace_back(entry.group).settle(std::vector(stage_count_, -1), true);
  }
  return groups;
}

void SharedScratch::adapt(std::span<Stage> stages, Index first) const {
  const Interval pass{first, first + std::ssize(stages)};
  for (Index s = pass.begin; s < pass.end; ++s) {
    for (const auto& [number, e] : uses_[s]) {
      const Entry& entry = entries_[e];
      if (pass.contains(entry.stages)) continue;
      Use& use = stages[s - first].uses[number];
      use.held = entry.kept;
      use.no_init = false;
      // Without streaming it lives in the user's array. Otherwise its last pass need not save it.
      if (!entry.kept && (!streams_ || entry.stages.end > pass.end)) write_back(use);
    }
  }
}

}  // namespace millrace::detail

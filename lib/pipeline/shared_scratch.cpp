#include "pipeline/shared_scratch.hpp"

#include <algorithm>

namespace millrace::detail {

SharedScratch::SharedScratch(std::span<const Stage> stages, const IsResident& is_resident)
    : streams_(is_resident != nullptr), stage_count_(stages.size()), uses_(stages.size()) {
  if (std::ranges::none_of(stages, has_scratch)) return;
  const IsResident stays = streams_ ? is_resident : [](const Use& /*use*/) { return false; };
  for (JobArray& array : gather(arrays_of(stages, stays, 1), Readers::apart)) {
    if (array.resident || !array.has(Direction::alloc)) continue;
    for (const Member& member : array.members) {
      uses_[member.stage].emplace_back(member.use, entries_.size());
    }
    const Interval span{array.members.front().stage, array.members.back().stage + 1};
    entries_.push_back({.array = std::move(array), .stages = span});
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
                    [&](int e) { return std::pair(entries_[e].array.touched().bytes(), e); });
  return shared;
}

Index SharedScratch::hold(std::span<const int> arrays) {
  for (Entry& entry : entries_) entry.held = false;
  Index bytes = 0;
  for (const int e : arrays) {
    entries_[e].held = true;
    bytes += entries_[e].array.touched().bytes();
  }
  return bytes;
}

std::vector<JobArray> SharedScratch::held() const {
  std::vector<JobArray> arrays;
  for (const Entry& entry : entries_) {
    if (entry.held) arrays.emplace_back(entry.array).settle(std::vector(stage_count_, -1), true);
  }
  return arrays;
}

void SharedScratch::adapt(std::span<Stage> stages, Index first) const {
  const Interval pass{first, first + std::ssize(stages)};
  for (Index s = pass.begin; s < pass.end; ++s) {
    for (const auto& [number, e] : uses_[s]) {
      const Entry& entry = entries_[e];
      if (pass.contains(entry.stages)) continue;
      Use& use = stages[s - first].uses[number];
      use.held = entry.held;
      use.no_init = false;
      // A CPU keeps it in the host's own array. After its last pass, nobody needs it.
      if (!entry.held && (!streams_ || entry.stages.end > pass.end)) write_back(use);
    }
  }
}

}  // namespace millrace::detail

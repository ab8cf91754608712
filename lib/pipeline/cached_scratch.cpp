#include "pipeline/cached_scratch.hpp"

#include <algorithm>
#include <utility>

#include "pipeline/bindings.hpp"
#include "runtime/host/strips.hpp"

namespace millrace::detail {
namespace {

/// For each stage, whether a second launch of a chunk does no harm: it reads nothing that it
/// writes.
std::vector<bool> repeatable_stages(const Job& job, const JobPlan& plan) {
  std::vector<bool> repeatable;
  for (const Stage& stage : job.stages) {
    const Loop::Kind& kind = stage.loop->kind();
    repeatable.push_back(!kind.has_result && !kind.is_callback && stage.scratch.bytes == 0 &&
                         !stage.holds_unshared);
  }
  const auto reads_only = [](const Member& member) { return member.direction == Direction::to; };
  for (const JobArray& array : plan.arrays) {
    for (const std::span<const Member> of_stage : array.by_stage()) {
      if (!std::ranges::all_of(of_stage, reads_only) &&
          !std::ranges::all_of(of_stage, &Member::write_only)) {
        repeatable[of_stage.front().stage] = false;
      }
    }
  }
  return repeatable;
}

/// Whether each iteration has one element of its own. Then all are written if each iteration
/// writes.
bool is_one_to_one(const JobArray& array, const Member& member) {
  const auto has_one_element = [](const Rule& rule) {
    return rule.reach.size() == 1 && rule.divisor == 1 && !rule.envelope;
  };
  std::array<int, max_rank> followers = {};
  for (const Rule& rule : member.pattern.rules) {
    if (rule.stride != 0 && ++followers[rule.loop_index] > 1) return false;
  }
  return std::ranges::all_of(member.pattern.rules, has_one_element) &&
         array.footprint(member, member.range).volume() == member.range.volume();
}

/// Moves what two steps share within their one slot.
void carry(const Slot& now, const Slot& before, Index threads) {
  const Box common = intersection(now.held(), before.held());
  if (!now.fresh() || common.empty()) return;
  const StridedArray to = now.elements_of(common);
  StridedArray from = before.elements_of(common);
  if (may_overlap(to, from)) {
    const StridedArray aside = now.spare().elements_of(common);
    copy_in_strips(aside, std::exchange(from, aside), threads);
  }
  copy_in_strips(to, from, threads);
}

}  // namespace

CachedScratch::CachedScratch(const Job& job, const JobPlan& plan, std::byte* memory)
    : plan_(&plan),
      memory_(memory),
      threads_(job.instance.concurrency),
      trusted_(job.stages.size()) {
  const std::vector<bool> repeatable = repeatable_stages(job, plan);
  for (std::size_t a = 0; a < plan.arrays.size(); ++a) {
    const JobArray& array = plan.arrays[a];
    BoxSet& fetched = fetched_.emplace_back(array.traffic.fetched);
    if (array.traffic.promiser < 0) continue;
    const Member& promiser = array.members[array.traffic.promiser];
    if (repeatable[promiser.stage] && tag_of(promiser.use) != Assigned{} &&
        is_one_to_one(array, promiser)) {
      fetched = fetched.without(array.traffic.promised);
      trusted_[promiser.stage].push_back(a);
    }
  }
}

void CachedScratch::begin(Index step) {
  for (std::size_t a = 0; a < plan_->arrays.size(); ++a) {
    if (plan_->arrays[a].resident) continue;
    const Slot now = slot(a, step);
    const Slot before = slot(a, step - 1);
    carry(now, before, threads_);
    fetch(a, now, now.newly_held(fetched_[a], before));
  }
}

bool CachedScratch::fetch_skipped(int stage, Index step, std::span<const Watch> watches) {
  const Timetable& timetable = plan_->timetable;
  const auto mend = [&](std::size_t a) {
    const JobArray& array = plan_->arrays[a];
    const Member& promiser = array.members[array.traffic.promiser];
    const auto has_skipped = [tag = tag_of(promiser.use)](const Watch& watch) {
      return (static_cast<std::uint32_t>(watch.skipped) & static_cast<std::uint32_t>(tag)) != 0;
    };
    if (std::ranges::none_of(watches, has_skipped)) return false;
    // From now on all is fetched, beginning with what the buffer holds for this chunk and later
    // ones.
    const Slot now = slot(a, step);
    const Box to_come = array.footprint(promiser, timetable.range(stage, step, timetable.steps()));
    fetch(a, now, array.traffic.promised.within(intersection(to_come, now.held())));
    fetched_[a] = array.traffic.fetched;
    return true;
  };
  return std::erase_if(trusted_[stage], mend) > 0;
}

Slot CachedScratch::slot(std::size_t array, Index step) const {
  return {plan_->arrays[array], plan_->layout.buffers[array], plan_->timetable, memory_, step};
}

void CachedScratch::fetch(std::size_t array, const Slot& slot, const BoxSet& boxes) const {
  for (const Box& box : boxes) {
    copy_in_strips(slot.elements_of(box), plan_->arrays[array].frame.section(box), threads_);
  }
}

}  // namespace millrace::detail

// Fills the buffers of scratch arrays, step by step, in a cache-blocked job on a CPU.
#include "pipeline/cached_scratch.hpp"

#include <algorithm>
#include <utility>

#include "pipeline/bindings.hpp"
#include "runtime/host/strided_copy.hpp"

namespace millrace::detail {
namespace {

/// For each stage, whether a chunk can safely run twice: the stage reads nothing that it writes.
std::vector<bool> repeatable_stages(const Job& job, const JobPlan& plan) {
  std::vector<bool> repeatable;
  for (const Stage& stage : job.stages) {
    const Loop::Kind& kind = stage.loop->kind();
    repeatable.push_back(!kind.has_result && !kind.is_callback && stage.scratch.bytes == 0 &&
                         !stage.holds_unshared);
  }
  const auto reads_only = [](const Member& member) { return member.direction == Direction::to; };
  for (const JobArray& group : plan.arrays) {
    for (const std::span<const Member> of_stage : group.by_stage()) {
      if (!std::ranges::all_of(of_stage, reads_only) &&
          !std::ranges::all_of(of_stage, &Member::write_only)) {
        repeatable[of_stage.front().stage] = false;
      }
    }
  }
  return repeatable;
}

/// Whether each iteration has exactly one element of its own. All elements are then assigned if
/// every iteration assigns.
bool is_one_to_one(const JobArray& group, const Member& member) {
  const auto is_single = [](const Rule& dim) { return dim.reach.size() == 1 && dim.divisor == 1; };
  return member.pattern.has_no_gaps() && std::ranges::all_of(member.pattern.rules, is_single) &&
         group.footprint(member).volume() == member.range.volume();
}

/// Moves the elements that two consecutive steps share to their new place in the same slot.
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
      skipped_(job.stages.size()) {
  const std::vector<bool> repeatable = repeatable_stages(job, plan);
  for (std::size_t g = 0; g < plan.arrays.size(); ++g) {
    const JobArray& group = plan.arrays[g];
    BoxSet& loaded = loaded_.emplace_back(group.traffic.fetched);
    if (group.traffic.promiser < 0) continue;
    const Member& writer = group.members[group.traffic.promiser];
    if (repeatable[writer.stage] && tag_of(writer.use) != Assigned{} &&
        is_one_to_one(group, writer)) {
      loaded = loaded.without(group.traffic.promised);
      skipped_[writer.stage].push_back(g);
    }
  }
}

void CachedScratch::begin(Index step) {
  for (std::size_t g = 0; g < plan_->arrays.size(); ++g) {
    if (plan_->arrays[g].resident) continue;
    const Slot now = slot(g, step);
    const Slot before = slot(g, step - 1);
    carry(now, before, threads_);
    load(g, now, now.newly_held(loaded_[g], before));
  }
}

bool CachedScratch::fetch_skipped(int stage, Index step, std::span<const Watch> checks) {
  const Timetable& schedule = plan_->timetable;
  const auto load_if_missed = [&](std::size_t g) {
    const JobArray& group = plan_->arrays[g];
    const Member& writer = group.members[group.traffic.promiser];
    const auto has_skipped = [tag = tag_of(writer.use)](const Watch& check) {
      return (static_cast<std::uint32_t>(check.skipped) & static_cast<std::uint32_t>(tag)) != 0;
    };
    if (std::ranges::none_of(checks, has_skipped)) return false;
    // Skip nothing from now on, and load what the buffer holds for this chunk and later ones.
    const Slot now = slot(g, step);
    const Box to_come = group.footprint(writer, schedule.range(stage, step, schedule.steps()));
    load(g, now, group.traffic.promised.within(intersection(to_come, now.held())));
    loaded_[g] = group.traffic.fetched;
    return true;
  };
  return std::erase_if(skipped_[stage], load_if_missed) > 0;
}

Slot CachedScratch::slot(std::size_t group, Index step) const {
  return {plan_->arrays[group], plan_->layout.buffers[group], plan_->timetable, memory_, step};
}

void CachedScratch::load(std::size_t group, const Slot& slot, const BoxSet& boxes) const {
  for (const Box& box : boxes) {
    copy_in_strips(slot.elements_of(box), plan_->arrays[group].frame.section(box), threads_);
  }
}

}  // namespace millrace::detail

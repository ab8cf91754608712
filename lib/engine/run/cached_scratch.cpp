// Fills the buffers of scratch arrays, step by step, in a cache-blocked job on a CPU.
#include "engine/run/cached_scratch.hpp"

#include <algorithm>
#include <utility>

#include "backend/host/strided_copy.hpp"
#include "engine/run/step_bindings.hpp"

namespace millrace::detail {
namespace {

/// For each stage, whether a chunk can safely run twice: the stage reads nothing that it writes.
std::vector<bool> repeatable_stages(const FusedJob& job, const JobPlan& plan) {
  std::vector<bool> repeatable;
  for (const Stage& stage : job.stages) {
    const Loop::Kind& kind = stage.loop->kind();
    repeatable.push_back(!kind.has_result && !kind.is_callback &&
                         stage.reduction_storage.bytes == 0 && !stage.holds_unshared);
  }
  const auto reads_only = [](const StageAccess& member) {
    return member.direction == Direction::to;
  };
  for (const AliasGroup& group : plan.groups) {
    for (const std::span<const StageAccess> of_stage : group.by_stage()) {
      if (!std::ranges::all_of(of_stage, reads_only) &&
          !std::ranges::all_of(of_stage, &StageAccess::write_only)) {
        repeatable[of_stage.front().stage] = false;
      }
    }
  }
  return repeatable;
}

/// Whether each iteration has exactly one element of its own. All elements are then assigned if
/// every iteration assigns.
bool is_one_to_one(const AliasGroup& group, const StageAccess& member) {
  const auto is_single = [](const DimAccess& dim) {
    return dim.reach.size() == 1 && dim.divisor == 1;
  };
  return member.pattern.has_no_gaps() && std::ranges::all_of(member.pattern.dims, is_single) &&
         group.footprint(member).volume() == member.range.volume();
}

/// Moves the elements that two consecutive steps share to their new place in the same slot.
void carry(const Slot& now, const Slot& before, Index threads) {
  const Box common = intersection(now.live_box(), before.live_box());
  if (!now.fresh() || common.empty()) return;
  const StridedArray to = now.elements_of(common);
  StridedArray from = before.elements_of(common);
  if (may_overlap(to, from)) {
    const StridedArray aside = now.spare().elements_of(common);
    parallel_copy(aside, std::exchange(from, aside), threads);
  }
  parallel_copy(to, from, threads);
}

}  // namespace

CachedScratch::CachedScratch(const FusedJob& job, const JobPlan& plan, std::byte* memory)
    : plan_(&plan),
      memory_(memory),
      threads_(job.instance.concurrency),
      skipped_(job.stages.size()) {
  const std::vector<bool> repeatable = repeatable_stages(job, plan);
  for (std::size_t g = 0; g < plan.groups.size(); ++g) {
    const AliasGroup& group = plan.groups[g];
    BoxSet& loaded = loaded_.emplace_back(group.transfers.upload);
    if (group.transfers.first_writer < 0) continue;
    const StageAccess& writer = group.members[group.transfers.first_writer];
    if (repeatable[writer.stage] && tag_of(writer.use) != AssignedWindows{} &&
        is_one_to_one(group, writer)) {
      loaded = loaded.without(group.transfers.deferred_upload);
      skipped_[writer.stage].push_back(g);
    }
  }
}

void CachedScratch::begin_step(Index step) {
  for (std::size_t g = 0; g < plan_->groups.size(); ++g) {
    const AliasGroup& group = plan_->groups[g];
    if (group.resident) continue;
    const Slot now(*plan_, group, memory_, step);
    const Slot before(*plan_, group, memory_, step - 1);
    carry(now, before, threads_);
    load(group, now, now.newly_live(loaded_[g], before));
  }
}

bool CachedScratch::load_unassigned(int stage, Index step,
                                    std::span<const DeferredCheckResult> checks) {
  const StageSchedule& schedule = plan_->schedule;
  const auto load_if_missed = [&](std::size_t g) {
    const AliasGroup& group = plan_->groups[g];
    const StageAccess& writer = group.members[group.transfers.first_writer];
    const auto has_skipped = [tag = tag_of(writer.use)](const DeferredCheckResult& check) {
      return (static_cast<std::uint32_t>(check.unassigned) & static_cast<std::uint32_t>(tag)) != 0;
    };
    if (std::ranges::none_of(checks, has_skipped)) return false;
    // Skip nothing from now on, and load what the buffer holds for this chunk and later ones.
    const Slot now(*plan_, group, memory_, step);
    const Box to_come = group.footprint(writer, schedule.range(stage, step, schedule.steps()));
    load(group, now, group.transfers.deferred_upload.within(intersection(to_come, now.live_box())));
    loaded_[g] = group.transfers.upload;
    return true;
  };
  return std::erase_if(skipped_[stage], load_if_missed) > 0;
}

void CachedScratch::load(const AliasGroup& group, const Slot& slot, const BoxSet& boxes) const {
  for (const Box& box : boxes)
    parallel_copy(slot.elements_of(box), group.frame.section(box), threads_);
}

}  // namespace millrace::detail

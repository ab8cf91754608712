// Chooses the split index and the chunk size that keep fused loops in a CPU's cache.
#include "engine/plan/cache_planner.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "backend/host/topology.hpp"
#include "core/arithmetic.hpp"
#include "engine/plan/plan_cache.hpp"

namespace millrace::detail {
namespace {

/// A quick estimate of the arrays' total size, so that small chains do not pay for planning.
Index bytes_of(std::span<const Stage> stages) {
  std::map<const std::byte*, Index> arrays;
  for (const Stage& stage : stages) {
    for (const WindowUse& use : stage.uses) {
      if (use.is_bound()) arrays[use.spec->storage.array.data] = use.spec->storage.array.bytes();
    }
  }
  Index sum = 0;
  for (const auto& array : arrays) sum += array.second;
  return sum;
}

/// Deferred bounds checks work on ints.
bool fits_in_ints(const Stage& stage) {
  const auto fits = [](const Box& box) {
    return std::ranges::all_of(box.sides, [](const Interval& side) {
      return std::in_range<int>(side.begin) && std::in_range<int>(side.end);
    });
  };
  return fits(stage.iterations.box) && std::ranges::all_of(stage.uses, [&](const WindowUse& use) {
           return use.spec == nullptr || fits(use.spec->storage.array.bounds());
         });
}

bool wraps(const AliasGroup& group) {
  return std::ranges::any_of(group.members, [](const StageAccess& member) {
    return std::ranges::any_of(member.pattern.dims, &DimAccess::wraps);
  });
}

/// The bytes that one step uses.
Index working_set(const StageSchedule& schedule, std::span<const AliasGroup> groups) {
  Index sum = 0;
  for (const AliasGroup& group : groups) sum = saturate(sum + schedule.slab(group).bytes());
  return sum;
}

/// The largest chunk whose working set fits in `budget`, and that gives each thread an iteration.
/// If the smallest chunk takes over half the budget, half a budget is allowed on top of it, or
/// launches would dominate.
Index chunk_for(StageSchedule schedule, std::span<const AliasGroup> groups, const Iterations& lead,
                Index threads, Index budget) {
  const Index layer =
      lead.box.volume() / schedule.layers_in(lead.box[schedule.split_index()].size());
  const Index unit = ceil_div(threads, layer);
  const auto bytes = [&](Index units) {
    schedule.set_chunk(units * unit);
    return working_set(schedule, groups);
  };
  const Index room = std::max(budget, bytes(1) + (budget / 2));
  const auto fits = [&](Index units) { return bytes(units) <= room; };
  return largest_fitting(ceil_div(schedule.length(), unit) + 1, fits) * unit;
}

/// The mean length in bytes of the contiguous runs that a step touches. Long runs prefetch well.
double mean_run(const JobPlan& plan) {
  double runs = 0;
  double bytes = 0;
  for (const AliasGroup& group : plan.groups) {
    const StridedArray slab = plan.schedule.slab(group);
    bytes += static_cast<double>(slab.bytes());
    runs += static_cast<double>(slab.bytes()) / static_cast<double>(slab.run_bytes());
  }
  return bytes / runs;
}

bool is_better(const JobPlan& plan, const JobPlan& other) {
  const StageSchedule& a = plan.schedule;
  const StageSchedule& b = other.schedule;
  if (a.axes().lead != b.axes().lead || a.split_index() != b.split_index())
    return mean_run(plan) > mean_run(other);
  // The plans differ in their layers. A stage that waits for all of another adds steps and bytes.
  const auto bytes_in_all_steps = [](const JobPlan& one) {
    return saturating_product(one.schedule.steps(), working_set(one.schedule, one.groups));
  };
  return bytes_in_all_steps(plan) < bytes_in_all_steps(other);
}

/// Whether a plan for arrays of `bytes` is likely to beat running its loops one after another.
bool gains(const JobPlan& plan, Index bytes, Index budget) {
  constexpr Index least_step_bytes = 64 << 10U;
  constexpr double least_run_bytes = 256;
  return working_set(plan.schedule, plan.groups) <=
             std::max(budget, l3_cache_bytes() / 2) + (budget / 2) &&
         plan.schedule.steps() <= bytes / least_step_bytes && mean_run(plan) >= least_run_bytes;
}

}  // namespace

bool may_gain_from_blocking(const Options& options, const AnyExecutionSpace& instance,
                            std::span<const Stage> stages) {
  return instance.backend == BackendKind::host &&
         (options.chunk != 0 || bytes_of(stages) > l3_cache_bytes());
}

std::optional<JobPlan> search_cache_blocking(const Options& options,
                                             const AnyExecutionSpace& instance,
                                             std::span<const Stage> stages) {
  const bool asked = options.chunk != 0;
  if (!may_gain_from_blocking(options, instance, stages)) return std::nullopt;
  if (!std::ranges::all_of(stages, fits_in_ints)) return std::nullopt;
  std::vector<AliasGroup> merged = merge_aliases(
      group_per_window(
          stages,
          [](const WindowUse& use) { return use.spec->storage.placement == Placement::mapped; },
          default_range_blocks),
      ReaderSharing::share_if_alike);
  if (std::ranges::none_of(merged, &AliasGroup::spans_stages)) return std::nullopt;
  for (AliasGroup& group : merged) {
    group.resident = group.resident || !group.has(Direction::alloc) || group.flat || wraps(group) ||
                     group.has(Direction::from) || group.has(Direction::tofrom);
  }

  const Index limit = limit_for(0, options, {.memory_bytes = huge});
  // Smaller steps lose more to their launches than they gain from the cores' own caches.
  const Index own = instance.concurrency * l2_cache_bytes();
  const Index budget = std::min(limit / 2, std::clamp(l3_cache_bytes() / 4, own / 2, own * 3 / 2));
  std::optional<JobPlan> best;
  for (const SplitAxes& axes : candidate_axes(stages, merged)) {
    // A lead stage of lower rank is only tried while the best plan so far exceeds the budget.
    if (best && axes.lead != best->schedule.axes().lead &&
        working_set(best->schedule, best->groups) <= budget)
      break;
    std::vector<AliasGroup> groups = merged;
    for (AliasGroup& group : groups) group.plan_transfers(axes.split_indices, true);
    StageSchedule schedule(stages, groups, axes);
    schedule.set_chunk(asked ? schedule.layers_in(options.chunk)
                             : chunk_for(schedule, groups, stages[axes.lead].iterations,
                                         instance.concurrency, budget));
    BufferLayout layout(stages, groups, schedule, 0);
    // All steps use one slot, which stays in the cache. The spare is for overlapping moves.
    for (SlotRing& ring : layout.rings) {
      ring.spare = ring.slots > 1;
      ring.slots -= ring.spare ? 1 : 0;
    }
    JobPlan plan{std::move(groups), schedule, 1, layout, static_cast<std::size_t>(limit), {}};
    if (layout.bytes > limit || !(asked || gains(plan, bytes_of(stages), budget))) continue;
    if (!best || is_better(plan, *best)) best = std::move(plan);
  }
  return best;
}

std::optional<JobPlan> plan_cache_blocking(const Options& options,
                                           const AnyExecutionSpace& instance,
                                           std::span<const Stage> stages) {
  PlanKey key(stages, nullptr, options, {});
  key.add(instance.backend, instance.concurrency);
  return cached<std::optional<JobPlan>>(
      std::move(key), [&] { return search_cache_blocking(options, instance, stages); });
}

}  // namespace millrace::detail

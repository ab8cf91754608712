// Chooses the split index and the chunk size that keep fused loops in a CPU's cache.
#include "pipeline/sweep_planner.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/arithmetic.hpp"
#include "runtime/host/cores.hpp"

namespace millrace::detail {
namespace {

/// A quick estimate of the arrays' total size, so that small chains do not pay for planning.
Index bytes_of(std::span<const Stage> stages) {
  std::map<const std::byte*, Index> arrays;
  for (const Stage& stage : stages) {
    for (const Use& use : stage.uses) {
      if (use.is_bound())
        arrays[use.declaration->storage.array.data] = use.declaration->storage.array.bytes();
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
  return fits(stage.iterations.box) && std::ranges::all_of(stage.uses, [&](const Use& use) {
           return use.declaration == nullptr || fits(use.declaration->storage.array.bounds());
         });
}

bool wraps(const JobArray& group) {
  return std::ranges::any_of(group.members, [](const Member& member) {
    return std::ranges::any_of(member.pattern.rules, &Rule::wraps);
  });
}

/// The bytes that one step uses.
Index working_set(const Timetable& schedule, std::span<const JobArray> groups) {
  Index sum = 0;
  for (const JobArray& group : groups) sum = saturate(sum + schedule.slab(group).bytes());
  return sum;
}

/// The largest chunk whose working set fits in `budget`, and that gives each thread an iteration.
/// If the smallest chunk takes over half the budget, half a budget is allowed on top of it, or
/// launches would dominate.
Index chunk_for(Timetable schedule, std::span<const JobArray> groups, const Iterations& lead,
                Index threads, Index budget) {
  const Index layer = lead.box.volume() / lead.box[schedule.cut()].size();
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
  for (const JobArray& group : plan.arrays) {
    const StridedArray slab = plan.timetable.slab(group);
    bytes += static_cast<double>(slab.bytes());
    runs += static_cast<double>(slab.bytes()) / static_cast<double>(slab.run_bytes());
  }
  return bytes / runs;
}

/// Whether a plan for arrays of `bytes` is likely to beat running its loops one after another.
bool gains(const JobPlan& plan, Index bytes, Index budget) {
  constexpr Index least_step_bytes = 64 << 10U;
  constexpr double least_run_bytes = 256;
  return working_set(plan.timetable, plan.arrays) <=
             std::max(budget, last_cache_bytes() / 2) + (budget / 2) &&
         plan.timetable.steps() <= bytes / least_step_bytes && mean_run(plan) >= least_run_bytes;
}

}  // namespace

bool may_gain_from_sweep(const Options& options, const Instance& instance,
                         std::span<const Stage> stages) {
  return instance.backend == BackendKind::host &&
         (options.chunk != 0 || bytes_of(stages) > last_cache_bytes());
}

std::optional<JobPlan> plan_sweep(const Options& options, const Instance& instance,
                                  std::span<const Stage> stages) {
  const bool asked = options.chunk != 0;
  if (!may_gain_from_sweep(options, instance, stages)) return std::nullopt;
  if (!std::ranges::all_of(stages, fits_in_ints)) return std::nullopt;
  std::vector<JobArray> merged = gather(
      arrays_of(
          stages,
          [](const Use& use) { return use.declaration->storage.placement == Placement::mapped; },
          usual_blocks),
      Readers::share_if_alike);
  if (std::ranges::none_of(merged, &JobArray::spans_stages)) return std::nullopt;
  for (JobArray& group : merged) {
    group.resident = group.resident || !group.has(Direction::alloc) || group.flat || wraps(group) ||
                     group.has(Direction::from) || group.has(Direction::tofrom);
  }

  const Index limit = limit_for(0, options, {.memory_bytes = huge});
  // Smaller steps lose more to their launches than they gain from the cores' own caches.
  const Index own = instance.concurrency * own_cache_bytes();
  const Index budget =
      std::min(limit / 2, std::clamp(last_cache_bytes() / 4, own / 2, own * 3 / 2));
  std::optional<JobPlan> best;
  for (const Course& axes : courses(stages, merged)) {
    // A lead stage of lower rank is only tried while the best plan so far exceeds the budget.
    if (best && axes.lead != best->timetable.course().lead &&
        working_set(best->timetable, best->arrays) <= budget)
      break;
    std::vector<JobArray> groups = merged;
    for (JobArray& group : groups) group.settle(axes.cuts, true);
    Timetable schedule(stages, groups, axes);
    schedule.set_chunk(asked ? options.chunk
                             : chunk_for(schedule, groups, stages[axes.lead].iterations,
                                         instance.concurrency, budget));
    Layout layout(stages, groups, schedule, 0);
    // All steps use one slot, which stays in the cache. The spare is for overlapping moves.
    for (Buffer& ring : layout.buffers) {
      ring.spare = ring.slots > 1;
      ring.slots -= ring.spare ? 1 : 0;
    }
    JobPlan plan{std::move(groups), schedule, 1, layout, static_cast<std::size_t>(limit), {}};
    if (layout.bytes > limit || !(asked || gains(plan, bytes_of(stages), budget))) continue;
    if (!best || mean_run(plan) > mean_run(*best)) best = std::move(plan);
  }
  return best;
}

}  // namespace millrace::detail

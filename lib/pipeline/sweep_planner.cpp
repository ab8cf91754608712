#include "pipeline/sweep_planner.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/arithmetic.hpp"
#include "runtime/host/cores.hpp"

namespace millrace::detail {
namespace {

/// Of the arrays, found quickly, as short chains must not pay for a plan.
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

/// As a watched launch needs.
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

bool wraps(const JobArray& array) {
  return std::ranges::any_of(array.members, [](const Member& member) {
    return std::ranges::any_of(member.pattern.rules, &Rule::wraps);
  });
}

/// The bytes that one step uses.
Index working_set(const Timetable& timetable, std::span<const JobArray> arrays) {
  Index sum = 0;
  for (const JobArray& array : arrays) sum = saturate(sum + timetable.slab(array).bytes());
  return sum;
}

/// The largest chunk whose working set fits in `budget`, and that has a turn for each thread. If
/// even the least one takes most of that, it gets half of the budget more, or launches would take
/// over.
Index chunk_for(Timetable timetable, std::span<const JobArray> arrays, const Iterations& lead,
                Index threads, Index budget) {
  const Index layer = lead.box.volume() / lead.box[timetable.cut()].size();
  const Index unit = ceil_div(threads, layer);
  const auto bytes = [&](Index units) {
    timetable.set_chunk(units * unit);
    return working_set(timetable, arrays);
  };
  const Index room = std::max(budget, bytes(1) + (budget / 2));
  const auto fits = [&](Index units) { return bytes(units) <= room; };
  return largest_fitting(ceil_div(timetable.length(), unit) + 1, fits) * unit;
}

/// The unbroken bytes in a step's share of the arrays, on average. Long runs are prefetched.
double mean_run(const JobPlan& plan) {
  double runs = 0;
  double bytes = 0;
  for (const JobArray& array : plan.arrays) {
    const StridedArray slab = plan.timetable.slab(array);
    bytes += static_cast<double>(slab.bytes());
    runs += static_cast<double>(slab.bytes()) / static_cast<double>(slab.run_bytes());
  }
  return bytes / runs;
}

/// Whether a plan for arrays of `bytes` is likely to beat its loops in place.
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
  std::vector<JobArray> gathered = gather(
      arrays_of(
          stages,
          [](const Use& use) { return use.declaration->storage.placement == Placement::mapped; },
          usual_blocks),
      Readers::share_if_alike);
  if (std::ranges::none_of(gathered, &JobArray::spans_stages)) return std::nullopt;
  for (JobArray& array : gathered) {
    array.resident = array.resident || !array.has(Direction::alloc) || array.flat || wraps(array) ||
                     array.has(Direction::from) || array.has(Direction::tofrom);
  }

  const Index limit = limit_for(0, options, {.memory_bytes = huge});
  // Smaller steps lose more to their launches than they gain from the cores' own caches.
  const Index own = instance.concurrency * own_cache_bytes();
  const Index budget =
      std::min(limit / 2, std::clamp(last_cache_bytes() / 4, own / 2, own * 3 / 2));
  std::optional<JobPlan> best;
  for (const Course& course : courses(stages, gathered)) {
    // A lead of lower rank serves only where the others cannot keep pace with the first.
    if (best && course.lead != best->timetable.course().lead &&
        working_set(best->timetable, best->arrays) <= budget)
      break;
    std::vector<JobArray> arrays = gathered;
    for (JobArray& array : arrays) array.settle(course.cuts, true);
    Timetable timetable(stages, arrays, course);
    timetable.set_chunk(asked ? options.chunk
                              : chunk_for(timetable, arrays, stages[course.lead].iterations,
                                          instance.concurrency, budget));
    Layout layout(stages, arrays, timetable, 0);
    // All steps use one slot, which stays in the cache. Carrying seldom needs the other.
    for (Buffer& buffer : layout.buffers) {
      buffer.spare = buffer.slots > 1;
      buffer.slots -= buffer.spare ? 1 : 0;
    }
    JobPlan plan{std::move(arrays), timetable, 1, layout, static_cast<std::size_t>(limit), {}};
    if (layout.bytes > limit || !(asked || gains(plan, bytes_of(stages), budget))) continue;
    if (!best || mean_run(plan) > mean_run(*best)) best = std::move(plan);
  }
  return best;
}

}  // namespace millrace::detail

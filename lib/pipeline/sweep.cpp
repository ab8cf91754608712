#include "pipeline/sweep.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "core/arithmetic.hpp"
#include "pipeline/bindings.hpp"
#include "pipeline/slot.hpp"
#include "pipeline/traffic.hpp"
#include "runtime/host/strided_copy.hpp"
#include "runtime/records.hpp"

namespace millrace::detail {
namespace {

// A system that does not know its caches says 0.
Index own_cache_bytes() { return std::max<Index>(sysconf(_SC_LEVEL2_CACHE_SIZE), 512 << 10); }
Index last_cache_bytes() { return std::max<Index>(sysconf(_SC_LEVEL3_CACHE_SIZE), 8 << 20); }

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

bool is_shared(const JobArray& array) {
  return std::ranges::any_of(array.members, [&](const Member& member) {
    return member.stage != array.members.front().stage;
  });
}

/// The bytes that one step uses.
Index working_set(const Schedule& schedule, std::span<const JobArray> arrays) {
  Index sum = 0;
  for (const JobArray& array : arrays)
    sum = saturate(sum + ((array.resident ? 1 : 2) * schedule.slab(array).bytes()));
  return sum;
}

/// The largest chunk whose working set fits in `budget`, or else one with a tile for each thread.
Index chunk_for(Schedule schedule, std::span<const JobArray> arrays, const Iterations& lead,
                Index threads, Index budget) {
  const int cut = schedule.cut();
  Index tiles = 1;
  for (int d = 0; d < lead.rank; ++d)
    tiles *= d == cut ? 1 : ceil_div(lead.box[d].size(), lead.grain[d]);
  const Index unit =
      (lead.rank > 1 ? lead.grain[cut] : 1) * ceil_div(threads, std::max<Index>(tiles, 1));
  Index fitting = 1;
  for (Index too_large = ceil_div(schedule.length(), unit) + 1; too_large - fitting > 1;) {
    const Index middle = fitting + ((too_large - fitting) / 2);
    schedule.set_chunk(middle * unit);
    (working_set(schedule, arrays) <= budget ? fitting : too_large) = middle;
  }
  return fitting * unit;
}

/// The unbroken bytes in a step's share of the arrays, on average. Long runs are prefetched.
double mean_run(const JobPlan& plan) {
  double runs = 0;
  double bytes = 0;
  for (const JobArray& array : plan.arrays) {
    const StridedArray slab = plan.schedule.slab(array);
    bytes += static_cast<double>(slab.bytes());
    runs += static_cast<double>(slab.bytes()) / static_cast<double>(slab.run_bytes());
  }
  return bytes / runs;
}

void run_steps(const Context& context, const Job& job, const JobPlan& plan, std::byte* memory,
               Records& records) {
  const Layout& layout = plan.layout;
  std::memset(memory, 0, layout.faults * layout.fault_stride);
  for (Index step = 0; step < plan.schedule.steps(); ++step) {
    if (job.stop.stop_requested()) throw cancellation(job.stages);
    for (std::size_t a = 0; a < plan.arrays.size(); ++a) {
      if (plan.arrays[a].resident) continue;
      const auto slot = [&](Index at) {
        return Slot(plan.arrays[a], layout.buffers[a], plan.schedule, memory, at);
      };
      for (const Copy& copy : slot(step).carries(slot(step - 1))) {
        copy_on_host(copy, {0, copy.elements()}, nullptr, Stores::cached);
      }
    }
    const Bindings bindings(job.stages, plan, memory, step, nullptr);
    for (int s = 0; s < std::ssize(job.stages); ++s) {
      if (!bindings.has_work(s)) continue;
      const auto begin = Clock::now();
      bindings.launch(s);
      job.instance.fence();
      records.timeline.add(Track::compute, {job.stages[s].label, step}, 0, begin, Clock::now());
      if (const auto error = bindings.error(memory + layout.first_fault, layout.fault_stride)) {
        throw AccessError(*error);
      }
    }
    ++records.statistics.chunks;
    report_progress(context.options, job.stages, plan.schedule, step);
  }
  deliver_results(job.stages, layout, memory);
}

}  // namespace

std::optional<JobPlan> plan_sweep(const Options& options, const Instance& instance,
                                  std::span<const Stage> stages) {
  const bool asked = options.chunk != 0;
  if (instance.backend != BackendKind::host) return std::nullopt;
  if (!asked && bytes_of(stages) <= last_cache_bytes()) return std::nullopt;
  std::vector<JobArray> gathered = gather(
      arrays_of(
          stages,
          [](const Use& use) { return use.declaration->storage.placement == Placement::mapped; },
          usual_blocks),
      Readers::share_if_alike);
  if (std::ranges::none_of(gathered, is_shared)) return std::nullopt;
  for (JobArray& array : gathered) {
    const Traffic traffic = traffic_of(array);
    array.resident = array.resident || !traffic.fetched.empty() || !traffic.returned.empty();
  }

  const Index limit = limit_for(0, options, {.memory_bytes = huge});
  const Index budget = std::min(limit / 2, instance.concurrency * own_cache_bytes() / 2);
  std::optional<JobPlan> best;
  for (const Course& course : courses(stages, gathered)) {
    std::vector<JobArray> arrays = gathered;
    for (JobArray& array : arrays) array.settle(course.cuts, true);
    Schedule schedule(stages, arrays, course);
    schedule.set_chunk(asked ? options.chunk
                             : chunk_for(schedule, arrays, stages[course.lead].iterations,
                                         instance.concurrency, budget));
    const Layout layout(stages, arrays, schedule, 1);
    const bool gains = working_set(schedule, arrays) <= std::max(budget, last_cache_bytes() / 2);
    if (layout.bytes > limit || !(asked || gains)) continue;
    JobPlan plan{std::move(arrays), schedule, 1, layout, static_cast<std::size_t>(limit), {}};
    if (!best || mean_run(plan) > mean_run(*best)) best = std::move(plan);
  }
  return best;
}

bool sweep(const Context& context, const Job& job) {
  const std::optional<JobPlan> plan = plan_sweep(context.options, job.instance, job.stages);
  if (!plan) return false;
  const std::scoped_lock turn(context.state->turn());
  const std::shared_ptr<Device> device = context.state->device(job.instance);
  const MemoryPool::Block memory = device->buffers().take(plan->layout.bytes);
  context.instance.fence();
  Records records(context.options.trace);
  records.statistics.peak_bytes = plan->layout.bytes;
  records.statistics.loops = job.stages.size();
  records.keep(*context.state, nullptr,
               [&] { run_steps(context, job, *plan, memory.get(), records); });
  return true;
}

}  // namespace millrace::detail

#include "pipeline/sweep.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/text.hpp"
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

bool is_shared(const JobArray& array) {
  return std::ranges::any_of(array.members, [&](const Member& member) {
    return member.stage != array.members.front().stage;
  });
}

bool wraps(const JobArray& array) {
  return std::ranges::any_of(array.members, [](const Member& member) {
    return std::ranges::any_of(member.pattern.rules, &Rule::wraps);
  });
}

/// The bytes that one step uses.
Index working_set(const Schedule& schedule, std::span<const JobArray> arrays) {
  Index sum = 0;
  for (const JobArray& array : arrays)
    sum = saturate(sum + ((array.resident ? 1 : 2) * schedule.slab(array).bytes()));
  return sum;
}

/// The largest chunk whose working set fits in `budget`, or else one with a turn for each thread.
Index chunk_for(Schedule schedule, std::span<const JobArray> arrays, const Iterations& lead,
                Index threads, Index budget) {
  const Index layer = lead.box.volume() / lead.box[schedule.cut()].size();
  const Index unit = ceil_div(threads, layer);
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

/// A job's memory, in so much address space that any index within a scratch array lands in it.
class Padded {
 public:
  explicit Padded(const JobPlan& plan) {
    for (std::size_t a = 0; a < plan.arrays.size(); ++a) {
      const JobArray& array = plan.arrays[a];
      if (array.resident) continue;
      for (const Member& member : array.members) {
        StridedArray all = member.pattern.array;
        if (!array.flat)
          all.strides = dense_like(all, plan.layout.buffers[a].capacity, nullptr).strides;
        padding_ = std::max(padding_, round_up(all.addresses().size(), allocation_alignment));
      }
    }
    bytes_ = plan.layout.bytes + (2 * padding_) + 1;
    start_ = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  }
  Padded(const Padded&) = delete;
  Padded& operator=(const Padded&) = delete;
  ~Padded() {
    if (start_ != MAP_FAILED) munmap(start_, bytes_);
  }

  /// Zeros, or null if the system has refused.
  [[nodiscard]] std::byte* get() const {
    return start_ != MAP_FAILED ? static_cast<std::byte*>(start_) + padding_ : nullptr;
  }

 private:
  Index padding_ = 0;
  std::size_t bytes_;
  void* start_;
};

/// \throws AccessError if the stage leaves its windows.
void launch(const Job& job, const Layout& layout, std::byte* memory, const Bindings& bindings,
            int stage, std::span<Strayed> words) {
  bindings.launch(stage, words);
  job.instance.fence();
  const bool strayed =
      std::ranges::any_of(words, [](Strayed word) { return word >= Strayed::outside; });
  if (strayed) {
    // The chunk is wrong anyway. Once more with checks, it tells where.
    std::memset(memory, 0, layout.faults * layout.fault_stride);
    bindings.launch(stage);
    job.instance.fence();
  }
  if (const auto error = bindings.error(memory + layout.first_fault, layout.fault_stride)) {
    throw AccessError(*error);
  }
  if (strayed)
    throw AccessError(named("loop", job.stages[stage].label) + " left one of its windows");
}

void run_steps(const Context& context, const Job& job, const JobPlan& plan, std::byte* memory,
               Records& records) {
  const Layout& layout = plan.layout;
  std::vector<Strayed> words(job.instance.concurrency);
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
      launch(job, layout, memory, bindings, s, words);
      records.timeline.add(Track::compute, {job.stages[s].label, step}, 0, begin, Clock::now());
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
  if (!std::ranges::all_of(stages, fits_in_ints)) return std::nullopt;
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
    array.resident =
        array.resident || !traffic.fetched.empty() || !traffic.returned.empty() || wraps(array);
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
  const Padded memory(*plan);
  if (memory.get() == nullptr) return false;
  context.instance.fence();
  Records records(context.options.trace);
  records.statistics.peak_bytes = plan->layout.bytes;
  records.statistics.loops = job.stages.size();
  records.keep(*context.state, nullptr,
               [&] { run_steps(context, job, *plan, memory.get(), records); });
  return true;
}

}  // namespace millrace::detail

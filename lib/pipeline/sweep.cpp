#include "pipeline/sweep.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <millrace/core/detail/text.hpp>
#include <utility>

#include "core/arithmetic.hpp"
#include "pipeline/bindings.hpp"
#include "pipeline/slot.hpp"
#include "runtime/host/strided_copy.hpp"
#include "runtime/records.hpp"

namespace millrace::detail {
namespace {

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

/// Each thread copies about the columns that it works on.
void copy_in_strips(const StridedArray& to, const StridedArray& from, Index threads) {
  const Copy copy = Copy::between(to, from);
  const Index elements = copy.elements();
  const Index strip = std::max<Index>(512, ceil_div(to.extents[to.fastest_first()[0]], threads));
#ifdef _OPENMP
#pragma omp parallel for num_threads(threads) schedule(static, 1) if (elements > strip)
#endif
  for (Index first = 0; first < elements; first += strip) {
    copy_on_host(copy, {first, std::min(first + strip, elements)}, nullptr, Stores::cached);
  }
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
  for (Index step = 0; step < plan.timetable.steps(); ++step) {
    if (job.stop.stop_requested()) throw cancellation(job.stages);
    for (std::size_t a = 0; a < plan.arrays.size(); ++a) {
      if (plan.arrays[a].resident) continue;
      const auto slot = [&](Index at) {
        return Slot(plan.arrays[a], layout.buffers[a], plan.timetable, memory, at);
      };
      carry(slot(step), slot(step - 1), job.instance.concurrency);
    }
    const Bindings bindings(job.stages, plan, memory, step, nullptr);
    for (int s = 0; s < std::ssize(job.stages); ++s) {
      if (!bindings.has_work(s)) continue;
      const auto begin = Clock::now();
      launch(job, layout, memory, bindings, s, words);
      records.timeline.add(Track::compute, {job.stages[s].label, step}, 0, begin, Clock::now());
    }
    ++records.statistics.chunks;
    report_progress(context.options, job.stages, plan.timetable, step);
  }
  deliver_results(job.stages, layout, memory);
}

}  // namespace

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

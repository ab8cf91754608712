#include "pipeline/sweep.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <millrace/core/detail/text.hpp>

#include "core/arithmetic.hpp"
#include "pipeline/bindings.hpp"
#include "pipeline/cached_scratch.hpp"
#include "pipeline/fault.hpp"
#include "pipeline/write_guards.hpp"
#include "runtime/host/strips.hpp"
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

/// Runs the steps of a planned job.
class Sweep {
 public:
  Sweep(const Job& job, const JobPlan& plan, std::byte* memory)
      : job_(&job),
        plan_(&plan),
        memory_(memory),
        watches_(job.instance.concurrency),
        guards_(plan, job.stages.size(), memory),
        scratch_(job, plan, memory) {}

  void run(const Options& options, Records& records) {
    for (Index step = 0; step < plan_->timetable.steps(); ++step) {
      if (job_->stop.stop_requested()) throw cancellation(job_->stages);
      scratch_.begin(step);
      const Bindings bindings(job_->stages, *plan_, memory_, step, nullptr);
      for (int s = 0; s < std::ssize(job_->stages); ++s) {
        const auto begin = Clock::now();
        run_stage(bindings, s, step);
        if (!bindings.has_work(s)) continue;
        records.timeline.add(Track::compute, {job_->stages[s].label, step}, 0, begin, Clock::now());
      }
      ++records.statistics.chunks;
      report_progress(options, job_->stages, plan_->timetable, step);
    }
    deliver_results(job_->stages, plan_->layout, memory_);
  }

 private:
  /// \throws AccessError if the stage leaves its windows, or writes what it may only read.
  void run_stage(const Bindings& bindings, int stage, Index step) {
    const auto hash = [&](const StridedArray& elements, const Member& reader) {
      bindings.of(reader).fault->fingerprint ^=
          hash_in_strips(elements, job_->instance.concurrency);
    };
    guards_.before(stage, step, hash);
    if (bindings.has_work(stage)) {
      launch(bindings, stage);
      if (scratch_.fetch_skipped(stage, step, watches_)) launch(bindings, stage);
    }
    std::vector<const Member*> readers;
    guards_.after(stage, step, [&](const StridedArray& elements, const Member& reader) {
      hash(elements, reader);
      readers.push_back(&reader);
    });
    for (const Member* reader : readers) {
      const Stage& own = job_->stages[reader->stage];
      if (bindings.of(*reader).fault->fingerprint != 0)
        throw write_error(own, own.uses[reader->use]);
    }
  }

  void launch(const Bindings& bindings, int stage) {
    std::ranges::fill(watches_, Watch{});
    bindings.launch(stage, watches_);
    job_->instance.fence();
    const Layout& layout = plan_->layout;
    const bool strayed = std::ranges::any_of(
        watches_, [](const Watch& watch) { return watch.strayed >= Strayed::outside; });
    if (strayed) {
      // The chunk is wrong anyway. Once more with checks, it tells where.
      std::memset(memory_, 0, layout.faults * layout.fault_stride);
      bindings.launch(stage);
      job_->instance.fence();
    }
    if (const auto error =
            bindings.error(stage, memory_ + layout.fault_of(stage), layout.fault_stride)) {
      throw AccessError(*error);
    }
    if (strayed) {
      throw AccessError(named("loop", job_->stages[stage].label) + " left one of its windows");
    }
  }

  const Job* job_;
  const JobPlan* plan_;
  std::byte* memory_;
  std::vector<Watch> watches_;
  WriteGuards guards_;
  CachedScratch scratch_;
};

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
               [&] { Sweep(job, *plan, memory.get()).run(context.options, records); });
  return true;
}

}  // namespace millrace::detail

// Runs fused loops on a CPU, in chunks that stay in the cache. Arrays are used where they are, and
// only scratch gets a buffer. Indices are still checked, as the lags rely on what windows declare.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <millrace/core/detail/text.hpp>

#include "backend/host/strided_copy.hpp"
#include "core/arithmetic.hpp"
#include "engine/plan/cache_planner.hpp"
#include "engine/run/access_errors.hpp"
#include "engine/run/cached_scratch.hpp"
#include "engine/run/job.hpp"
#include "engine/run/step_bindings.hpp"
#include "engine/run/write_checksums.hpp"
#include "runtime/call_metrics.hpp"

namespace millrace::detail {
namespace {

/// A job's memory, padded with enough address space that any index within a scratch array lands
/// inside it. An access with a deferred check goes ahead even if it is outside the chunk.
class GuardedArena {
 public:
  explicit GuardedArena(const JobPlan& plan) {
    for (const AliasGroup& group : plan.groups) {
      if (group.resident) continue;
      for (const StageAccess& member : group.members) {
        StridedArray all = member.pattern.array;
        if (!group.flat)
          all.strides = dense_like(all, plan.ring_of(group).capacity, nullptr).strides;
        padding_ = std::max(padding_, round_up(all.addresses().size(), allocation_alignment));
      }
    }
    bytes_ = plan.layout.bytes + (2 * padding_) + 1;
    start_ = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  }
  GuardedArena(const GuardedArena&) = delete;
  GuardedArena& operator=(const GuardedArena&) = delete;
  ~GuardedArena() {
    if (start_ != MAP_FAILED) munmap(start_, bytes_);
  }

  /// The zero-filled memory, or null if the system refused to map it.
  [[nodiscard]] std::byte* get() const {
    return start_ != MAP_FAILED ? static_cast<std::byte*>(start_) + padding_ : nullptr;
  }

 private:
  Index padding_ = 0;
  std::size_t bytes_;
  void* start_;
};

class CacheBlockedRunner {
 public:
  CacheBlockedRunner(const FusedJob& job, const JobPlan& plan, std::byte* memory)
      : job_(&job),
        plan_(&plan),
        memory_(memory),
        checks_(job.instance.concurrency),
        checksums_(plan, job.stages.size(), memory),
        scratch_(job, plan, memory) {}

  void run(const Options& options, CallMetrics& metrics) {
    for (Index step = 0; step < plan_->schedule.steps(); ++step) {
      if (job_->stop.stop_requested()) throw cancellation(job_->stages);
      scratch_.begin_step(step);
      const StepBindings bindings(job_->stages, *plan_, memory_, step, nullptr);
      for (int s = 0; s < std::ssize(job_->stages); ++s) {
        const auto begin = Clock::now();
        run_stage(bindings, s, step);
        if (!bindings.has_work(s)) continue;
        metrics.timeline.add(Track::compute, {job_->stages[s].label, step}, 0, begin, Clock::now());
      }
      ++metrics.statistics.chunks;
      report_progress(options, job_->stages, plan_->schedule, step);
    }
    deliver_results(job_->stages, plan_->layout, memory_);
  }

 private:
  /// \throws AccessError if the stage accesses outside its windows, or writes what is read-only.
  void run_stage(const StepBindings& bindings, int stage, Index step) {
    const auto hash = [&](const StridedArray& elements, const StageAccess& reader) {
      bindings.of(reader).fault->checksum ^=
          parallel_checksum(elements, job_->instance.concurrency);
    };
    checksums_.before(stage, step, hash);
    if (bindings.has_work(stage)) {
      launch(bindings, stage);
      if (scratch_.load_unassigned(stage, step, checks_)) launch(bindings, stage);
    }
    std::vector<const StageAccess*> readers;
    checksums_.after(stage, step, [&](const StridedArray& elements, const StageAccess& reader) {
      hash(elements, reader);
      readers.push_back(&reader);
    });
    for (const StageAccess* reader : readers) {
      const Stage& own = job_->stages[reader->stage];
      if (bindings.of(*reader).fault->checksum != 0) throw write_error(own, own.uses[reader->use]);
    }
  }

  void launch(const StepBindings& bindings, int stage) {
    std::ranges::fill(checks_, DeferredCheckResult{});
    bindings.launch(stage, checks_);
    job_->instance.fence();
    const BufferLayout& layout = plan_->layout;
    const bool out_of_bounds = std::ranges::any_of(checks_, [](const DeferredCheckResult& check) {
      return check.out_of_bounds >= OutOfBoundsFlag::outside;
    });
    if (out_of_bounds) {
      // The chunk is wrong anyway, so run it again with immediate checks to find the bad index.
      std::memset(memory_, 0, layout.faults * layout.fault_stride);
      bindings.launch(stage);
      job_->instance.fence();
    }
    if (const auto error =
            bindings.error(stage, memory_ + layout.fault_offset(stage), layout.fault_stride)) {
      throw AccessError(*error);
    }
    if (out_of_bounds) {
      throw AccessError(named("loop", job_->stages[stage].label) + " left one of its windows");
    }
  }

  const FusedJob* job_;
  const JobPlan* plan_;
  std::byte* memory_;
  std::vector<DeferredCheckResult> checks_;
  WriteChecksums checksums_;
  CachedScratch scratch_;
};

}  // namespace

bool run_cache_blocked(const ExecutorContext& context, const FusedJob& job) {
  const std::optional<JobPlan> plan =
      plan_cache_blocking(context.options, job.instance, job.stages);
  if (!plan) return false;
  const GuardedArena memory(*plan);
  if (memory.get() == nullptr) return false;
  context.instance.fence();
  CallMetrics metrics(context.options.trace);
  metrics.statistics.peak_bytes = plan->layout.bytes;
  metrics.statistics.loops = job.stages.size();
  metrics.run_and_record(*context.state, nullptr, [&] {
    CacheBlockedRunner(job, *plan, memory.get()).run(context.options, metrics);
  });
  return true;
}

}  // namespace millrace::detail

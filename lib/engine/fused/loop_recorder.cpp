// Decides which loops may wait, and keeps them until something needs their results.
#include "engine/fused/loop_recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <future>
#include <millrace/core/detail/text.hpp>
#include <thread>
#include <utility>

#include "core/scope_exit.hpp"
#include "engine/access/window_visitors.hpp"
#include "engine/fused/footprint/footprint_survey.hpp"
#include "engine/fused/pass_executor.hpp"
#include "engine/fused/unseen_kernels.hpp"
#include "engine/paged/paged_loop.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

/// Recorded loops keep their arrays alive, and lag further with each one.
constexpr std::size_t most_recorded = 256;

/// Why no loop on this View may wait, or null.
const char* obstacle_in(const ViewUse& view, Device& device, bool on_host) {
  const ViewAllocation& allocation = *view.allocation;
  if (&allocation.memory->heap() != &device.views()) return "is on another device";
  if (allocation.is_used_by_plain_code()) return "is lent, or was given out by view() or data()";
  if (allocation.has_unseen_access) return "a kernel has used without a Kokkos launch copying it";
  if (on_host && !allocation.sees_all_access) return "was made before staging was turned on";
  if (view.may_hold_indices) return "may hold indices, as its elements are not real numbers";
  if (offset_width_of({&view, 1}) == OffsetWidth::wide) return "has more than 2^32 elements";
  return nullptr;
}

/// Why the loop cannot wait, as far as that shows without running it.
std::string obstacle_of(const ExecutorContext& context, const Stage& stage, Device& device,
                        bool holds_plain_memory) {
  if (holds_plain_memory || stage.holds_unshared) return "it holds a Kokkos View or a pointer";
  if (!stage.loop->kind().may_fuse) return "it is a scan";
  if (context.options.progress) return "its executor reports progress";
  if (device.views().has_nested_views) return "the program has a View of Views";
  for (const ViewUse& view : stage.views) {
    if (const char* why = obstacle_in(view, device, stage.loop->kind().on_host)) {
      return fmt::format("it holds {}, which {}", named("View", view.allocation->memory->label()),
                         why);
    }
  }
  return {};
}

bool is_resident(const Stage& stage) {
  return std::ranges::all_of(
      stage.views, [](const ViewUse& view) { return view.allocation->memory->spilled().empty(); });
}

/// One for the process, so that the loops of all threads keep their order. Those of one pass all
/// come from one thread, which gets its error.
class LoopRecorder final : public RecordedWork {
 public:
  /// An error in a loop that nothing has waited for ends the program here, and so is not lost.
  void finish() {
    failures_.clear();
    run("Kokkos::finalize", false);
    update_marks();
  }

  void submit(const ExecutorContext& context, Stage stage, bool holds_plain_memory) {
    std::unique_lock lock = lock_queue();
    if (thread_ != std::this_thread::get_id()) run_all("a loop of another thread");
    const AnyExecutionSpace instance = stage.loop->instance();
    const std::shared_ptr<Device> device = context.state->device(instance);
    if (!loops_.empty() && (device != device_ || !loops_.back().stage.loop->runs_on(instance)))
      run_all("a loop on another execution space instance");

    std::string obstacle = obstacle_of(context, stage, *device, holds_plain_memory);
    if (obstacle.empty() && loops_.empty() && !is_resident(stage) &&
        unseen_kernels_.have_run(*device))
      obstacle = "a kernel has used a View that no Kokkos launch had copied; lend it instead";
    const auto cause = [&](std::string_view why) {
      return fmt::format("{}, as {}", named("loop", stage.label), why);
    };
    if (obstacle.empty()) {
      const FootprintCache::Lookup known = footprints_.find(stage);
      if (known.footprint && !known.footprint->is_stale) {
        obstacle = known.footprint->obstacle;
        if (obstacle.empty()) return add(context, std::move(stage), known.footprint, device);
      } else if (known.is_worth_observing) {
        run_all(cause("it had to be observed"));
        return footprints_.store(known, stage, survey_loop(context, stage, known.footprint.get()));
      } else {
        obstacle = "its range or its integers keep changing";
      }
    }
    run_all(cause(obstacle));
    lock.unlock();
    device->transfer_stats().add_pass(stage.label, stage.label, 1, cause(obstacle),
                                      run_paged(context, stage, holds_plain_memory));
  }

  bool add_discard(const ViewUse& view) {
    const std::unique_lock lock = lock_queue();
    const bool is_recorded = view.allocation->is_recorded && !loops_.empty();
    if (is_recorded) loops_.back().discards.push_back(view);
    return is_recorded;
  }

  void run(std::string_view cause, bool on_new_thread) override {
    const std::unique_lock lock = lock_queue();
    run_all(cause, on_new_thread);
  }

 private:
  /// Loops whose error another thread has got. Their arrays count as recorded until their own
  /// thread has got it too.
  struct Failure {
    std::exception_ptr error;
    std::vector<RecordedLoop> loops;
  };

  /// Throws the error of this thread's loops, if another thread has run them.
  std::unique_lock<std::recursive_mutex> lock_queue() {
    std::unique_lock lock(mutex_, std::defer_lock);
    {
      // Whoever has the queue may be waiting to move pages.
      const PageLock::Pause pause(runtime().page_lock);
      lock.lock();
    }
    if (const auto failure = failures_.extract(std::this_thread::get_id())) {
      mark(failure.mapped().loops, false);
      update_marks();
      std::rethrow_exception(failure.mapped().error);
    }
    return lock;
  }

  static void mark(std::span<const RecordedLoop> loops, bool is_recorded) {
    for (const RecordedLoop& recorded : loops) {
      for (const ViewUse& view : recorded.stage.views) view.allocation->is_recorded = is_recorded;
    }
  }
  void update_marks() {
    mark(loops_, true);
    for (const auto& [thread, failure] : failures_) mark(failure.loops, true);
    runtime().recorded_work = loops_.empty() && failures_.empty() ? nullptr : this;
  }

  void add(const ExecutorContext& context, Stage stage, std::shared_ptr<LoopFootprint> footprint,
           const std::shared_ptr<Device>& device) {
    const bool is_reduction = stage.loop->kind().has_result;
    if (loops_.empty() && is_resident(stage))
      return static_cast<void>(run_paged(context, stage, false));

    std::shared_ptr<const Loop> owner = stage.loop->owning_copy();
    if (owner) stage.loop = owner.get();
    const RecordedLoop& added = loops_.emplace_back(
        RecordedLoop{context, std::move(owner), std::move(stage), std::move(footprint)});
    mark({&added, 1}, true);
    thread_ = std::this_thread::get_id();
    device_ = device;
    runtime().recorded_work = this;
    if (is_reduction) return run_all("a reduction");
    if (loops_.size() == most_recorded)
      run_all(fmt::format("the limit of {} loops", most_recorded));
  }

  /// If a pass throws, the loops after it are dropped, since their inputs are lost.
  void run_all(std::string_view cause, bool on_new_thread = false) {
    if (loops_.empty()) return;
    const std::vector<RecordedLoop> loops = std::exchange(loops_, {});
    const std::shared_ptr<Device> device = std::move(device_);
    const ScopeExit finish([&] {
      mark(loops, false);
      update_marks();
    });
    try {
      const PageLock::Pause pause(runtime().page_lock);
      std::async(on_new_thread ? std::launch::async : std::launch::deferred, [&] {
        run_passes(loops, *device, cause);
      }).get();
    } catch (...) {
      if (thread_ != std::this_thread::get_id())
        failures_[thread_] = {std::current_exception(), loops};
      throw;
    }
  }

  void run_passes(std::span<const RecordedLoop> loops, Device& device, std::string_view cause) {
    if (!loops.front().stage.loop->kind().has_result && unseen_kernels_.have_run(device)) {
      throw AccessError(fmt::format(
          "a CUDA kernel, a Kokkos Graph or a View of Views has used an mr::View before {} had "
          "run, "
          "so the results may be wrong; call mr::fence() before that kernel, or give it "
          "mr::lend(v).view()",
          named("loop", loops.front().stage.label)));
    }
    while (!loops.empty()) loops = loops.subspan(passes_.run_first(loops, device, cause));
  }

  std::recursive_mutex mutex_;
  std::vector<RecordedLoop> loops_;
  std::shared_ptr<Device> device_;
  std::thread::id thread_;
  std::map<std::thread::id, Failure> failures_;
  FootprintCache footprints_;
  PassExecutor passes_;
  UnseenKernels unseen_kernels_;
};

LoopRecorder& recorder() {
  static LoopRecorder* const the_recorder = [] {
    auto* const made = new LoopRecorder;
    runtime().at_finalize([made] { made->finish(); });
    return made;
  }();
  return *the_recorder;
}

}  // namespace

void record_or_run(const ExecutorContext& context, Stage stage, bool holds_plain_memory) {
  recorder().submit(context, std::move(stage), holds_plain_memory);
}

bool record_discard(const ViewUse& view) {
  return view.allocation->is_recorded && recorder().add_discard(view);
}

}  // namespace millrace::detail

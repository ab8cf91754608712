// Takes one loop through its spilled pages: it observes a few slices, and streams the rest.
#pragma once

#include "engine/paged/redirected_loop.hpp"
#include "engine/plan/planner.hpp"
#include "runtime/call_metrics.hpp"

namespace millrace::detail {

/// The caller holds the page lock alone, and the device is idle.
class PagedSweep {
 public:
  /// Acquires what it cannot do without, but runs nothing yet.
  /// \throws AllocationError
  PagedSweep(const ExecutorContext& context, const Stage& stage, std::span<PagedArray> arrays,
             Device& device, CallMetrics& metrics);

  /// Runs the rest of the loop, and updates `history`, and `discarded` and `link_bytes` of the
  /// arrays.
  void run(LoopHistory::Entry& history);
  /// Runs the next layers along a loop index, and returns what they touch in each array.
  std::vector<Observation> observe_slice(int index, Index layers);
  /// The layers of a slice that is observed.
  [[nodiscard]] Index slice_layers(int index) const;

  [[nodiscard]] RedirectedLoop& loop() { return loop_; }
  [[nodiscard]] std::span<const PagedArray> arrays() const { return arrays_; }
  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] const Queues& queues() const { return *queues_; }

 private:
  struct FootprintRef {
    std::size_t array;
    const Footprint* footprint;
    /// Otherwise its slot is copied on the device.
    bool is_spilled = true;
  };

  /// Runs thin slices until the footprints move steadily, and sets the arrays' footprints.
  void observe();
  /// Runs one more slice, after a `PointerArithmeticProbe` of it.
  LoopHistory::Verdict probe_for_pointers();
  /// An address that a stray access gave may have led to an element whose valid copy was in a slot.
  /// \throws AccessError if that is possible in the last job.
  void refuse_stray_pointers() const;
  void fit(PagedArray& array, const SlicePair& slices) const;
  /// The footprints that meet spilled pages in these layers.
  [[nodiscard]] std::vector<FootprintRef> spilled_footprints(const Interval& layers) const;
  /// Adds the other footprints of the writable arrays. Otherwise a body could get from an address
  /// in a resident page to an element's old copy on the host.
  void add_resident_footprints(std::vector<FootprintRef>& footprints) const;
  /// Runs all but the last layers as the footprints predict. Returns early, with false, if the
  /// prediction fails.
  bool follow_footprints();
  /// Streams the layers up to `end` as one job. Returns false if it ends early, or cannot start.
  bool stream(std::vector<FootprintRef> footprints, Index end);
  /// Runs the layers up to `end` on the pages where they are, and waits for them.
  void run_directly(Index end, std::span<const AccessRules> rules);
  /// Plans a job whose stage `part` has a window for each footprint.
  /// \throws MemoryLimitError
  [[nodiscard]] JobPlan plan_slots(const Stage& part,
                                   std::span<const FootprintRef> footprints) const;
  /// The rules for all arrays, apart from the slots of `streamed`.
  std::vector<AccessRules> rules_beside(std::span<const FootprintRef> streamed);
  /// The device memory for the slots: `wanted`, but at least the usual, within the limits.
  [[nodiscard]] Index ring_limit(Index wanted) const;

  [[nodiscard]] Interval rest() const { return loop_.rest()[index_]; }

  const ExecutorContext* context_;
  const Stage* stage_;
  AnyExecutionSpace instance_;
  std::span<PagedArray> arrays_;
  Device* device_;
  CallMetrics* metrics_;
  /// The device memory that the slots get, unless the layers are too large for that.
  Index usual_ring_bytes_;
  int index_ = 0;
  /// The thickness of the slice that was last observed.
  Index observed_layers_ = 0;
  /// How often a prediction has failed early. Slices and margins grow with it.
  int failures_ = 0;
  /// Whether `run` has returned, so that the arrays have their final `link_bytes`.
  bool is_complete_ = false;
  RedirectedLoop loop_;
  /// It comes last, so that the queue drains before the loop's memory is freed.
  Device::QueueLease queues_;
};

}  // namespace millrace::detail

// Streams a planned job through the device, overlapping uploads, kernels and downloads.
#pragma once

#include <deque>
#include <vector>

#include "engine/nested/nested_chunk.hpp"
#include "engine/plan/planner.hpp"
#include "engine/run/deferred_upload.hpp"
#include "engine/run/job.hpp"
#include "engine/run/slot.hpp"
#include "engine/run/step_bindings.hpp"
#include "engine/run/step_pipeline.hpp"
#include "engine/run/write_checksums.hpp"

namespace millrace::detail {

/// A job runs in *steps*, each of which takes one chunk through all its loops.
class PlanRunner final : public StepPipeline {
 public:
  /// Acquires all memory and queues, but copies nothing yet.
  /// \throws AllocationError
  PlanRunner(const FusedJob& job, const JobPlan& plan, const Options& options, Device& device,
             CallMetrics& metrics);
  PlanRunner(const PlanRunner&) = delete;
  PlanRunner& operator=(const PlanRunner&) = delete;
  ~PlanRunner() { drain(); }

  /// A job on spilled pages may end early, after any step. If this throws, the destructor waits for
  /// the work that is still in flight.
  void run();

 private:
  struct StreamedArray {
    const AliasGroup* group;
    const SlotRing* ring;
    MemoryKind host;
    DeferredUpload deferred;
    /// The device's copy of the value with which uniform scratch is filled.
    std::byte* fill_value = nullptr;
  };

  /// A step that is admitted and not yet retired.
  struct Step {
    Queue::Event poisoned = 0;
    TransferChannel::Ticket uploaded = 0;
    Queue::Event carried = 0;
    Queue::Event computed = 0;
    TransferChannel::Ticket downloaded = 0;
    /// For each streamed array.
    std::vector<std::vector<Copy>> downloads;
    /// Set when the launch begins. A launch pauses at `next_stage` for a deferred upload.
    std::unique_ptr<const StepBindings> bindings;
    int next_stage = 0;
    /// Null unless the job has windows over structs with mappers.
    std::unique_ptr<NestedChunk> nested;
  };

  bool admit() override;
  bool launch() override;
  bool check() override;
  bool retire() override;

  /// On a CPU, a stray access beside a transfer would be a data race. So kernels and transfers
  /// alternate there, and slots are freed as late as possible, as they may be on a GPU.
  [[nodiscard]] bool is_serialized() const {
    return job_->paged != nullptr && job_->instance.on_host;
  }
  bool slot_is_free(const StreamedArray& array, Index step);
  /// Whether a periodic array would wrap around to elements that are still to be downloaded.
  [[nodiscard]] bool overlaps_previous_period(const StreamedArray& array, Index step) const;
  /// Lays out the step's structs in their slot. Returns null if the step must wait.
  std::unique_ptr<NestedChunk> place_nested_chunk(Index step);
  void upload(const StreamedArray& array, const std::vector<Copy>& copies, Index step);
  void download(const StreamedArray& array, const std::vector<Copy>& copies, Index step);
  bool begin_launch(Index step);
  /// Uploads the one value of each uniform scratch array.
  void send_fill_values();
  /// Clears the write masks, fills uniform scratch, and carries over what the last step shares.
  void prepare_slots(Index step);
  void launch_stage(int stage, Index step);
  /// Advances the deferred uploads. Returns true if none is under way.
  bool poll_deferred_uploads(Index step);
  /// Lists the step's downloads, and has the device write the step's report.
  void enqueue_report(Index step);
  void throw_on_fault(Index step);
  /// Completes the steps that have passed their check, so that the job can end early.
  void finish_checked();
  /// Ends a job on spilled pages after `step`, and downloads what its slots still hold.
  void end_after(Index step);

  Step& in_flight(Index step) { return steps_[step - retired_]; }
  [[nodiscard]] Slot slot(const StreamedArray& array, Index step) const;
  /// A step's report, in pinned memory, is a copy of every fault record, and then a byte for each
  /// streamed array that says whether its downloads include unassigned elements.
  [[nodiscard]] BoundsFault* faults_of(Index step) const;
  [[nodiscard]] std::byte* unwritten_flags_of(Index step) const;

  const FusedJob* job_;
  const JobPlan* plan_;
  const Options* options_;
  /// For the hooks of mappers that convert a struct to another type for the device.
  ExecutorContext context_;

  Index most_in_flight_;
  Index report_bytes_;
  std::vector<StreamedArray> arrays_;
  std::deque<Step> steps_;
  /// Set once a nested chunk has depended on an earlier one, since the rest are then likely to.
  bool serialize_nested_ = false;

  DeviceMemory::Block memory_;
  PinnedPool::Allocation reports_;
  PinnedPool::Allocation fill_values_;
  WriteChecksums checksums_;
};

}  // namespace millrace::detail

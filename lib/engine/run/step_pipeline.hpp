// The polling loop that takes steps through their four phases, so that transfers and kernels
// overlap.
#pragma once

#include "runtime/call_metrics.hpp"
#include "transfer/transfer_channel.hpp"

namespace millrace::detail {

/// A step is admitted (uploads start), launched, checked (downloads start) and retired. The thread
/// in `run_steps` starts each phase once it has seen the one before complete, so no data reaches
/// the host until its kernels are known to have stayed within their windows.
class StepPipeline {
 public:
  StepPipeline(const StepPipeline&) = delete;
  StepPipeline& operator=(const StepPipeline&) = delete;

 protected:
  StepPipeline(const AnyExecutionSpace& instance, Index steps, Device& device,
               CallMetrics& metrics);
  ~StepPipeline() = default;

  /// Each runs its phase for the next step if that is ready, and returns whether it did anything.
  virtual bool admit() = 0;
  virtual bool launch() = 0;
  virtual bool check() = 0;
  virtual bool retire() = 0;

  /// Polls until `end_step_` steps are retired.
  void run_steps();
  /// Starts a transfer, and counts it under the activity's name.
  void submit(const Copy& copy, bool to_device, MemoryKind host, const Activity& activity);
  /// Waits for all that is in flight. A derived class calls it before it frees any memory.
  void drain() noexcept;
  [[nodiscard]] Queue& compute() const { return *queues_->compute; }

  // NOLINTBEGIN(*-non-private-member-variables-in-classes)
  Device* device_;
  CallMetrics* metrics_;
  Index end_step_;
  Index admitted_ = 0;
  Index launched_ = 0;
  Index checked_ = 0;
  Index retired_ = 0;
  Device::QueueLease queues_;
  TransferChannel up_;
  TransferChannel down_;
  // NOLINTEND(*-non-private-member-variables-in-classes)
};

}  // namespace millrace::detail

// Runs the steps of a fused pass, while its pages go through the ring.
#pragma once

#include "engine/fused/pass_checks.hpp"
#include "engine/run/step_pipeline.hpp"

namespace millrace::detail {

/// The caller holds the page lock alone, and the device is idle.
class PassRunner final : public StepPipeline {
 public:
  /// `arrays` has the memory of each of the plan's arrays, and `ring` is a block for its ring.
  /// Acquires all that it needs, but runs nothing yet.
  /// \throws AllocationError
  PassRunner(const PassPlan& plan, std::span<const RecordedLoop> loops,
             std::span<ViewMemory* const> arrays, PassChecks& checks, const std::byte* ring,
             Device& device, CallMetrics& metrics);
  PassRunner(const PassRunner&) = delete;
  PassRunner& operator=(const PassRunner&) = delete;
  ~PassRunner() { drain(); }

  /// Returns what is discarded afterwards, as offsets in each array.
  /// \throws AccessError
  std::vector<IntervalSet> run();

 private:
  struct Step {
    TransferChannel::Ticket uploaded = 0;
    Queue::Event computed = 0;
    TransferChannel::Ticket downloaded = 0;
    /// The index of the flag for the first leaving page that is compared.
    Index first_flag = 0;
  };

  bool admit() override;
  bool launch() override;
  bool check() override;
  bool retire() override;

  /// Fills the slots that the device can fill, and copies those that will be compared.
  void prepare_pages(Index step);
  void launch_loop(const PassLaunch& launch, Index step);
  /// Compares the leaving pages with their copies, and copies the resident ones back.
  void finish_pages(Index step);
  /// Transfers the parts of `pages` that are not in `dead`, in as few copies as can be.
  void transfer(std::span<const int> pages, bool to_device, Index step);

  [[nodiscard]] Index home_of(const PageRing::Page& page) const {
    return arrays_[page.array]->addresses().begin + page.offsets.begin;
  }
  [[nodiscard]] Index slot_address(int slot) const {
    return ring_ + (slot * plan_->ring.page_bytes);
  }
  /// The distance from an array's own addresses to those at which kernels reach it.
  [[nodiscard]] Index shift_of(int array) const;

  const PassPlan* plan_;
  std::span<const RecordedLoop> loops_;
  std::span<ViewMemory* const> arrays_;
  PassChecks* checks_;
  Index ring_;
  /// The second address range.
  Interval alias_;
  std::vector<IntervalSet> dead_after_;
  std::vector<Step> steps_;
  /// For each loop, the layers and the chunks that it has launched.
  std::vector<Index> layers_done_;
  std::vector<Index> chunks_done_;
  /// The launches of the next step that are enqueued.
  std::size_t launches_done_ = 0;
  /// A flag for each page that is compared, which says whether it has changed.
  PinnedPool::Allocation flags_;
  Index flags_used_ = 0;
};

}  // namespace millrace::detail

#pragma once

#include <deque>
#include <vector>

#include "pipeline/backfill.hpp"
#include "pipeline/bindings.hpp"
#include "pipeline/job.hpp"
#include "pipeline/load.hpp"
#include "pipeline/planner.hpp"
#include "pipeline/slot.hpp"
#include "pipeline/write_guards.hpp"
#include "runtime/channel.hpp"
#include "runtime/records.hpp"

namespace millrace::detail {

/// Runs one planned job.
///
/// Each step is admitted (its uploads start), launched, checked (its downloads start) and retired.
/// The thread in `run` takes every such turn itself, once it has seen the work before it complete.
/// So nothing reaches the host until its kernels are known to have made no fault.
class Pipeline {
 public:
  /// Gets all memory and queues, and moves nothing yet.
  /// \throws AllocationError
  Pipeline(const Job& job, const JobPlan& plan, const Options& options, Device& device,
           Records& records);

  /// If it throws, the destructor waits for what is still in flight.
  void run();

 private:
  /// A streamed array.
  struct Stream {
    const JobArray* array;
    const Buffer* buffer;
    Memory host;
    Backfill backfill;
    /// On the device, the value of the elements that are filled.
    std::byte* fill_value = nullptr;
  };

  /// A step that is admitted and not yet retired.
  struct Step {
    Queue::Mark poisoned = 0;
    Channel::Ticket uploaded = 0;
    Queue::Mark carried = 0;
    Queue::Mark computed = 0;
    Channel::Ticket downloaded = 0;
    /// For each stream.
    std::vector<std::vector<Copy>> downloads;
    /// Set when its launch begins, which takes several turns if a backfill must be waited for.
    std::unique_ptr<const Bindings> bindings;
    int next_stage = 0;
    /// Null unless the job has windows over structs with mappers.
    std::unique_ptr<Load> load;
  };

  // Each takes the next step one turn further if it is ready, and says whether it did.
  bool admit();
  bool launch();
  bool check();
  bool retire();

  bool slot_is_free(const Stream& stream, Index step);
  /// Whether the step would meet elements that an earlier one has yet to return.
  [[nodiscard]] bool meets_again(const Stream& stream, Index step) const;
  /// Null if the step must wait.
  std::unique_ptr<Load> stow_load(Index step);
  void upload(const Stream& stream, const std::vector<Copy>& copies, Index step);
  bool begin_launch(Index step);
  /// Gives the device the one value of each scratch array that is filled.
  void send_fill_values();
  void prepare_slots(Index step);
  void launch_stage(int stage, Index step);
  /// Moves the backfills on; true if none is under way.
  bool backfilled(Index step);
  void report(Index step);
  void throw_on_fault(Index step);
  /// Completes the steps that are known to be right, so that the job can end early.
  void finish_checked();

  Step& in_flight(Index step) { return steps_[step - retired_]; }
  [[nodiscard]] Slot slot(const Stream& stream, Index step) const;
  /// A step's report: a copy of every Fault, then for each stream whether it has unmarked elements.
  [[nodiscard]] Fault* faults_of(Index step) const;
  [[nodiscard]] std::byte* unmarked_of(Index step) const;

  const Job* job_;
  const JobPlan* plan_;
  const Options* options_;
  Device* device_;
  Timeline* timeline_;
  Statistics* statistics_;
  Tally* tally_;
  /// For the stages of twins.
  Context context_;

  Index most_in_flight_;
  Index report_bytes_;
  std::vector<Stream> streams_;
  std::deque<Step> steps_;
  Index admitted_ = 0;
  Index launched_ = 0;
  Index checked_ = 0;
  Index retired_ = 0;
  /// A load has needed what an earlier one wrote, so the rest are likely to.
  bool loads_take_turns_ = false;

  // The channels and queues come last: they must fall silent before the rest goes.
  MemoryPool::Block memory_;
  MemoryPool::Block reports_;
  MemoryPool::Block fill_values_;
  WriteGuards guards_;
  Device::Lease queues_;
  Channel up_;
  Channel down_;
};

}  // namespace millrace::detail

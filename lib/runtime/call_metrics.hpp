// Collects the statistics and the timeline of one loop or mapping call.
#pragma once

#include "runtime/executor_state.hpp"

namespace millrace::detail {

struct CallMetrics {
  /// `trace` is the executor's option of that name.
  explicit CallMetrics(bool trace) : timeline(trace || process_is_traced()), trace_(trace) {}

  /// Runs `work`, and then adds the metrics to the executor, the process trace and the device, even
  /// if it throws. `device` is null for work that transfers nothing.
  template <class Work>
  void run_and_record(ExecutorState& executor, Device* device, const Work& work) {
    const auto record = [&] {
      executor.record(statistics, trace_ ? &timeline : nullptr);
      runtime().trace.add(timeline);
      if (device != nullptr) device->transfer_stats().add(transfer_stats);
    };
    try {
      work();
    } catch (...) {
      record();
      throw;
    }
    record();
  }

  Statistics statistics;
  Timeline timeline;
  CallTransferStats transfer_stats;

 private:
  bool trace_;
};

}  // namespace millrace::detail

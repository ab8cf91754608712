#pragma once

#include "runtime/executor_state.hpp"

namespace millrace::detail {

/// What one loop or call has done. It reaches the executor whether or not that succeeds.
struct Records {
  /// `trace` is the executor's option.
  explicit Records(bool trace) : timeline(trace || process_is_traced()), trace_(trace) {}

  /// `device` is null for work that moves nothing.
  template <class Work>
  void keep(ExecutorState& executor, Device* device, const Work& work) {
    const auto record = [&] {
      executor.record(statistics, trace_ ? &timeline : nullptr);
      runtime().trace.add(timeline);
      if (device != nullptr) device->ledger().add(tally);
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
  Tally tally;

 private:
  bool trace_;
};

}  // namespace millrace::detail

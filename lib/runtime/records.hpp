#pragma once

#include "runtime/executor_state.hpp"

namespace millrace::detail {

/// What one loop or call has done. It reaches the executor whether or not that succeeds.
struct Records {
  explicit Records(bool trace) : timeline(trace) {}

  /// `device` is null for work that moves nothing.
  template <class Work>
  void keep(ExecutorState& executor, Device* device, const Work& work) {
    const auto hand_over = [&] {
      executor.record(statistics, timeline);
      if (device != nullptr) device->ledger().add(tally);
    };
    try {
      work();
    } catch (...) {
      hand_over();
      throw;
    }
    hand_over();
  }

  Statistics statistics;
  Timeline timeline;
  Tally tally;
};

}  // namespace millrace::detail

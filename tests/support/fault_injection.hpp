// Makes each allocation and each queue operation of a call fail in turn.
#pragma once

#include <functional>
#include <optional>

#include "support/call_outcome.hpp"
#include "support/fault_injecting_device.hpp"

namespace millrace::test {

/// Runs all attempts on one executor, to show that the executor works again after each failure.
class FaultInjection {
 public:
  /// Gives the first executor a fault-injecting device, and returns it in place of all later ones.
  const detail::ExecutorContext& executor_for(const detail::ExecutorContext& made);

  /// Counts a call that does not go through the device, and returns whether that call is to fail.
  bool next_fails() { return injector_ && (*injector_)->next_fails(); }

  /// Each failure must leave old or right values, no work in flight, no memory allocated, and an
  /// executor on which the next attempt succeeds. `attempt` must use `executor_for`, and new data
  /// each time.
  void fail_at_each_point(FailureMode how, const std::function<CallOutcome()>& attempt);

 private:
  detail::ExecutorContext executor_{};
  std::optional<FaultInjectingDevice> injector_;
};

}  // namespace millrace::test

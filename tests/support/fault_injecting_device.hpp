// A device that stalls at random and fails at a chosen call, for tests of ordering and of errors.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <millrace/runtime/detail/executor_context.hpp>
#include <optional>

#include "runtime/device.hpp"
#include "support/random.hpp"

namespace millrace::test {

enum class FailureMode : std::uint8_t {
  /// The call throws, or gives no memory.
  at_once,
  /// A queue accepts the call, drops it and all that follow, and throws when it is polled for them.
  later,
  /// Like `at_once`, and all later calls fail too.
  permanently,
};
inline constexpr std::array all_failure_modes{FailureMode::at_once, FailureMode::later,
                                              FailureMode::permanently};

/// How a fault-injecting device misbehaves, and what it has counted. Tests may change it between
/// loops.
struct FaultState {
  Random random{0};
  /// Whether queues stall at random, and which queue stalls at every operation.
  bool stalls = false;
  std::optional<detail::QueueRole> slow_queue;
  /// A queue that claims to be done at once, as if the engine did not wait for it.
  std::optional<detail::QueueRole> lying_queue;
  /// The kind of memory that the host back end reports for user data. A GPU reports the true kind.
  detail::MemoryKind user_memory = detail::MemoryKind::pageable;
  /// An array that the host back end reports as device memory.
  const void* resident = nullptr;
  /// The allocation or queue operation of this number fails.
  Index failing_call = -1;
  FailureMode failure_mode = FailureMode::at_once;

  Index calls = 0;
  Index allocations = 0;
  Index live_allocations = 0;
  /// Queue operations since the queue was last drained.
  Index undrained = 0;
  /// The number of deferred failures on compute queues.
  Index stream_failures = 0;

  /// Counts a call, and returns whether it is to fail.
  bool next_fails() {
    const Index call = calls++;
    return call == failing_call ||
           (failure_mode == FailureMode::permanently && failing_call >= 0 && call > failing_call);
  }
};

/// The real back end behind a wrapper that stalls and fails. Its staging ring is tiny and it has
/// several copy threads, so that small arrays take every path.
class FaultInjectingDevice {
 public:
  explicit FaultInjectingDevice(const detail::AnyExecutionSpace& instance);

  FaultState* operator->() { return faults_.get(); }
  detail::Device& device() { return *device_; }

  /// Makes an executor use this device.
  void attach_to(const detail::ExecutorContext& executor) const;

 private:
  std::shared_ptr<FaultState> faults_ = std::make_shared<FaultState>();
  std::shared_ptr<detail::Device> device_;
};

}  // namespace millrace::test

// A device that stalls at random and fails at a chosen call, for tests of ordering and of errors.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <millrace/runtime/detail/context.hpp>
#include <optional>

#include "runtime/device.hpp"
#include "support/random.hpp"

namespace millrace::test {

enum class Failing : std::uint8_t {
  /// The call throws, or gives no memory.
  at_once,
  /// A queue accepts the call, drops it and all that follow, and throws when it is polled for them.
  later,
  /// Like `at_once`, and all later calls fail too.
  for_good,
};
inline constexpr std::array all_failings{Failing::at_once, Failing::later, Failing::for_good};

/// How a fault-injecting device misbehaves, and what it has counted. Tests may change it between
/// loops.
struct Shaking {
  Random random{0};
  /// Whether queues stall at random, and which queue stalls at every operation.
  bool stalls = false;
  std::optional<detail::QueueRole> slow_queue;
  /// A queue that claims to be done at once, as if the engine did not wait for it.
  std::optional<detail::QueueRole> lying_queue;
  /// The kind of memory that the host back end reports for user data. A GPU reports the true kind.
  detail::Memory user_memory = detail::Memory::pageable;
  /// An array that the host back end reports as device memory.
  const void* resident = nullptr;
  /// The allocation or queue operation of this number fails.
  Index failing_call = -1;
  Failing failing = Failing::at_once;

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
           (failing == Failing::for_good && failing_call >= 0 && call > failing_call);
  }
};

/// The real back end behind a wrapper that stalls and fails. Its staging ring is tiny and it has
/// several copy threads, so that small arrays take every path.
class ShakyDevice {
 public:
  explicit ShakyDevice(const detail::Instance& instance);

  Shaking* operator->() { return shaking_.get(); }
  detail::Device& device() { return *device_; }

  /// Makes an executor use this device.
  void serve(const detail::Context& executor) const;

 private:
  std::shared_ptr<Shaking> shaking_ = std::make_shared<Shaking>();
  std::shared_ptr<detail::Device> device_;
};

}  // namespace millrace::test

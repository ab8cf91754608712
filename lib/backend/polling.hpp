// How the host waits for a queue.
#pragma once

#include <algorithm>
#include <thread>

#include "backend/backend.hpp"

namespace millrace::detail {

/// Pauses between two polls. The pause grows with the `idle` time, as during a long kernel.
inline void back_off(Clock::duration idle) {
  if (idle < std::chrono::milliseconds(2)) return std::this_thread::yield();
  std::this_thread::sleep_for(std::min<Clock::duration>(idle / 64, std::chrono::milliseconds(1)));
}

/// Waits for all that is in the queue. It throws if an operation has failed.
inline void wait_for(Queue& queue) {
  const Queue::Event done = queue.record_event();
  for (const auto start = Clock::now(); !queue.is_complete(done);) back_off(Clock::now() - start);
}

}  // namespace millrace::detail

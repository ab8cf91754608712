// The queue that runs a device's `nowait` transfers, in order, on a thread of its own.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <future>
#include <mutex>

#include "backend/host/worker.hpp"

namespace millrace::detail {

/// The present table is updated before a transfer runs, as if it had succeeded. After a failure no
/// device data can be trusted, so all later transfers fail in the same way until `clear_failure`.
class AsyncTransferQueue {
 public:
  using Ticket = std::uint64_t;

  /// Returns the ticket of the latest transfer. Tickets count from 1.
  [[nodiscard]] Ticket latest() const;
  [[nodiscard]] bool done(Ticket ticket) const;
  /// Whether all transfers are done, and none has failed.
  [[nodiscard]] bool all_succeeded() const;
  [[nodiscard]] bool has_failed() const;
  std::future<void> post(std::function<void()> transfer);

  void wait_for(Ticket ticket) const;
  void wait_for_all() const { wait_for(latest()); }

  /// Throws the exception of the transfer that failed, if any did.
  void rethrow_failure() const;
  void clear_failure();

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable on_finish_;
  Ticket posted_ = 0;
  Ticket finished_ = 0;
  std::exception_ptr failure_;
  Worker worker_;  // Last, as its tasks use the rest.
};

}  // namespace millrace::detail

#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <future>
#include <mutex>

#include "runtime/host/worker.hpp"

namespace millrace::detail {

/// Runs the transfers of a device that nobody waits for, in order.
///
/// The table has changed by then, as if they had succeeded. So after a failure nothing on the
/// device can be trusted, and all later transfers fail alike until `forget_failure`.
class Courier {
 public:
  using Ticket = std::uint64_t;

  /// The ticket of the latest transfer. They count from 1.
  [[nodiscard]] Ticket latest() const;
  [[nodiscard]] bool done(Ticket ticket) const;
  /// Whether all transfers are done, and none has failed.
  [[nodiscard]] bool is_quiet() const;
  [[nodiscard]] bool has_failed() const;
  std::future<void> post(std::function<void()> transfer);

  void wait_for(Ticket ticket) const;
  void wait_for_all() const { wait_for(latest()); }

  /// Throws the failure, if there was one.
  void check() const;
  void forget_failure();

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable finished_one_;
  Ticket posted_ = 0;
  Ticket finished_ = 0;
  std::exception_ptr failure_;
  Worker worker_;  // Last, as its tasks use the rest.
};

}  // namespace millrace::detail

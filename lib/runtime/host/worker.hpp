#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace millrace::detail {

/// A thread that runs tasks in the order they are posted. It starts with the first task, and runs
/// them all before it is destroyed.
class Worker {
 public:
  /// The task must not throw.
  void post(std::function<void()> task);

  /// Waits for all tasks so far, unless it is one of them that asks.
  void drain();

  /// Whether the caller is the thread of any worker.
  static bool is_this_thread();

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  /// The task at the front is running.
  std::deque<std::function<void()>> tasks_;
  std::jthread thread_;
};

}  // namespace millrace::detail

// A background thread that runs tasks in the order that they are posted.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace millrace::detail {

/// The thread starts with the first task, and finishes all tasks before it is destroyed.
class Worker {
 public:
  /// The task must not throw.
  void post(std::function<void()> task);

  /// Waits until no task is left. Called from one of this worker's tasks, it returns at once.
  void drain();

  /// Whether the caller is the thread of any worker.
  static bool on_worker_thread();

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  /// The task at the front is running.
  std::deque<std::function<void()>> tasks_;
  std::jthread thread_;
};

}  // namespace millrace::detail

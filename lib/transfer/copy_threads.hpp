// The thread pool that copies between pageable memory and a pinned ring buffer.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "backend/backend.hpp"
#include "backend/host/strided_copy.hpp"

namespace millrace::detail {

/// One thread alone reaches a fifth of the speed of the link to the device. Kokkos's host threads
/// cannot do this, as their launches block, and a build may have none.
class CopyThreads {
 public:
  /// One copy, divided into tasks that any thread may take.
  struct Batch {
    /// Does the task of this number. It must not throw.
    std::function<void(Index)> task;
    Index tasks = 1;
    /// The number of tasks that threads have started. The pool's mutex guards it.
    Index taken = 0;
    std::atomic<Index> finished = 0;
    std::atomic<bool> done = false;
    /// These times are valid once `done` is set.
    Clock::time_point begin;
    Clock::time_point end;
  };

  /// Threads start when the first copy is large enough to need them.
  CopyThreads(int threads, Index task_bytes) : wanted_threads_(threads), task_bytes_(task_bytes) {}

  /// Starts `copy_on_host`. Batches start in order, and one with a single task runs on the caller.
  std::shared_ptr<const Batch> submit(const Copy& copy, const std::uint32_t* bits, Stores stores);
  std::shared_ptr<const Batch> submit(Index tasks, std::function<void(Index)> task);

  /// Does one task on this thread, and returns false if it got none.
  bool help();
  /// Helps with any tasks until `batch` is done.
  void wait(const Batch& batch);

 private:
  void work(const std::stop_token& stop);

  int wanted_threads_;
  Index task_bytes_;
  std::mutex mutex_;
  std::condition_variable_any submitted_;
  /// The batches that have tasks which no thread has taken yet.
  std::deque<std::shared_ptr<Batch>> open_;
  std::atomic<bool> any_open_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace millrace::detail

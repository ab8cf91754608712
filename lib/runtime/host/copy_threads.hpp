#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/host/strided_copy.hpp"

namespace millrace::detail {

/// The threads that copy between pageable memory and a pinned ring. One thread alone reaches a
/// fifth of a link's speed. They are not Kokkos's, whose launches block and may not exist.
class CopyThreads {
 public:
  /// One copy, shared out in tasks.
  struct Batch {
    /// Does the task of this number. It must not throw.
    std::function<void(Index)> task;
    Index tasks = 1;
    /// Guarded by the mutex.
    Index taken = 0;
    std::atomic<Index> finished = 0;
    std::atomic<bool> done = false;
    /// Valid once done.
    Clock::time_point begin;
    Clock::time_point end;
  };

  /// Threads start when the first copy is large enough to need them.
  CopyThreads(int threads, Index task_bytes) : wanted_threads_(threads), task_bytes_(task_bytes) {}

  /// Starts `copy_on_host`. Batches are served in order.
  std::shared_ptr<const Batch> submit(const Copy& copy, const std::uint32_t* bits, Stores stores);
  std::shared_ptr<const Batch> submit(Index tasks, std::function<void(Index)> task);

  /// Does one task on this thread; false if there was none.
  bool help();

 private:
  void work(const std::stop_token& stop);

  int wanted_threads_;
  Index task_bytes_;
  std::mutex mutex_;
  std::condition_variable_any submitted_;
  /// The batches with tasks not yet taken.
  std::deque<std::shared_ptr<Batch>> open_;
  std::atomic<bool> any_open_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace millrace::detail

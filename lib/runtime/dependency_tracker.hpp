// Orders work after the asynchronous chains, of any executor, that use the same host memory.
#pragma once

#include <atomic>
#include <future>
#include <list>
#include <map>
#include <millrace/core/detail/strided_array.hpp>
#include <vector>

#include "backend/host/worker.hpp"

namespace millrace::detail {

/// The memory that some work may read and write. Two sets conflict if one writes what the other
/// uses.
struct AccessSet {
  std::vector<StridedArray> reads;
  std::vector<StridedArray> writes;
  /// The work follows pointers, which may lead anywhere.
  bool everything = false;

  bool operator==(const AccessSet&) const = default;
};

/// The chains that were started and have not yet finished.
class DependencyTracker {
 public:
  [[nodiscard]] bool empty() const { return count_ == 0; }

  /// Has `worker` run `work`, after all pending chains that conflict with `accesses`.
  std::future<void> start(Worker& worker, AccessSet accesses, std::function<void()> work);

  /// Waits for the chains that conflict with `accesses`. A chain's own callbacks never wait.
  void wait_for(const AccessSet& accesses);

 private:
  struct PendingChain {
    AccessSet accesses;
    std::promise<void> end;
    std::shared_future<void> ended = end.get_future();
  };

  /// The latest conflicting chain of each worker but `own`. The caller holds the lock.
  std::vector<std::shared_future<void>> conflicts(const AccessSet& accesses, const Worker* own);
  void finish(const Worker* worker, PendingChain& chain);

  std::mutex mutex_;
  /// Each worker's chains, in order. A chain replaces an earlier one with the same accesses.
  std::map<const Worker*, std::list<std::shared_ptr<PendingChain>>> chains_;
  std::atomic<int> count_ = 0;
};

}  // namespace millrace::detail

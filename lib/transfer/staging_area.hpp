// What transfers need from their device: queues, pinned ring buffers, and threads to fill those.
#pragma once

#include <memory_resource>

#include "backend/host/topology.hpp"
#include "memory/pinned_pool.hpp"
#include "transfer/copy_threads.hpp"

namespace millrace::detail {

/// The sizes for staging pageable memory. docs/performance.md gives the reasons for the defaults.
struct StagingConfig {
  /// The size of the pinned ring buffer of each direction.
  Index ring_bytes = Index{32} << 20U;
  /// The largest single transfer between a ring and the device.
  Index piece_bytes = Index{4} << 20U;
  /// The share of a piece that one thread copies.
  Index task_bytes = Index{256} << 10U;
  /// The number of copy threads. The thread that runs a job copies too.
  int threads = std::min(usable_cores(), 16) - 1;
};

/// All channels of one device share this.
struct StagingArea {
  StagingConfig config;
  PinnedPool rings;
  CopyThreads copy_threads;
  std::pmr::memory_resource* host_memory;

  PinnedPool::Allocation allocate_ring() { return rings.allocate(config.ring_bytes); }
};

/// The queues of one running job.
struct Queues {
  std::unique_ptr<Queue> upload;
  std::unique_ptr<Queue> compute;
  std::unique_ptr<Queue> download;
  /// Packs the write mask of a download beside it, so that transfers need not pause for that.
  std::unique_ptr<Queue> write_mask;

  void drain() const noexcept {
    for (const auto* queue : {&upload, &compute, &download, &write_mask}) (*queue)->drain();
  }
};

}  // namespace millrace::detail

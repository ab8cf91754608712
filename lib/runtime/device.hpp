// The state that all executors on one device share.
#pragma once

#include <list>
#include <map>
#include <millrace/runtime/detail/any_execution_space.hpp>

#include "memory/view_heap.hpp"
#include "runtime/loop_history.hpp"
#include "transfer/staging_area.hpp"

namespace millrace::detail {

/// The table of a device's mapped data. lib/mapping defines it and these functions.
class PresentTable;
std::shared_ptr<PresentTable> make_table(Backend& backend, DeviceMemory& memory);
/// Warns of data that is still mapped, and frees it.
void close_table(PresentTable& table) noexcept;
void wait_for_async_transfers(PresentTable& table);
/// Adds the bytes and blocks that are mapped now to the rows of their labels.
void add_present_data(PresentTable& table, StatsByLabel& rows);

class Device {
 public:
  struct EndLease {
    Device* device = nullptr;
    void operator()(Queues* queues) const noexcept;
  };
  /// The sole use of a set of queues. They are drained when the lease ends.
  using QueueLease = std::unique_ptr<Queues, EndLease>;

  explicit Device(std::unique_ptr<Backend> backend, const StagingConfig& config = {});

  Backend& backend() { return *backend_; }
  StagingArea& staging() { return staging_; }
  DeviceMemory& memory() { return memory_; }
  ViewHeap& views() { return views_; }
  /// Allocates the buffers of a streamed loop. They are kept for later loops.
  /// \throws AllocationError
  DeviceMemory::Block allocate_buffers(Index bytes, BlockUse use = BlockUse::buffers) {
    return memory_.allocate("millrace::buffers", bytes, use);
  }
  /// Small pinned blocks, through which kernels report to the host.
  PinnedPool& status_buffers() { return status_buffers_; }
  CopyThreads& copy_threads() { return staging_.copy_threads; }
  DeviceTransferStats& transfer_stats() { return transfer_stats_; }
  LoopHistory& loop_history() { return loop_history_; }
  /// Memory of at least these sizes, or null. It is kept for later calls unless it is
  /// large, so the caller must hold the page lock alone.
  std::shared_ptr<const MemoryBetweenBlocks> memory_between_blocks(Index bytes, Index reach);
  PresentTable& table() { return *table_; }

  QueueLease lease_queues();
  /// Leases queues whose kernels run in order with the other work on `instance`.
  QueueLease lease_queues(const AnyExecutionSpace& instance);
  /// Frees the device memory and pinned memory that is not in use.
  void trim();

 private:
  std::unique_ptr<Backend> backend_;
  DeviceMemory memory_;
  ViewHeap views_;
  StagingArea staging_;
  PinnedPool status_buffers_;
  std::mutex mutex_;
  std::list<Queues> idle_queues_;
  std::list<Queues> leased_queues_;
  DeviceTransferStats transfer_stats_;
  LoopHistory loop_history_;
  /// By their sizes, which are powers of two.
  std::map<Index, std::shared_ptr<const MemoryBetweenBlocks>> between_blocks_;
  /// It is destroyed first, as its transfers use the other members.
  std::shared_ptr<PresentTable> table_;
};

}  // namespace millrace::detail

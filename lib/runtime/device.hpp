// The state that all executors on one device share.
#pragma once

#include <list>
#include <millrace/runtime/detail/instance.hpp>

#include "runtime/ledger.hpp"
#include "runtime/staging_area.hpp"

namespace millrace::detail {

/// The table of a device's mapped data. lib/mapping defines it and these functions.
class Table;
std::shared_ptr<Table> make_table(Backend& backend);
/// Frees the table's idle device memory.
void trim_table(Table& table);
/// Warns of data that is still mapped, and frees it.
void close_table(Table& table) noexcept;
void wait_for_async_transfers(Table& table);
/// Adds the bytes and blocks that are mapped now to the rows of their labels.
void add_present_data(Table& table, Rows& rows);

class Device {
 public:
  struct EndLease {
    Device* device = nullptr;
    void operator()(Queues* queues) const noexcept;
  };
  /// The sole use of a set of queues. They are drained when the lease ends.
  using Lease = std::unique_ptr<Queues, EndLease>;

  explicit Device(std::unique_ptr<Backend> backend, const StagingShape& config = {});

  Backend& backend() { return *backend_; }
  StagingArea& staging() { return staging_; }
  [[nodiscard]] const StagingShape& shape() const { return staging_.config; }
  /// Device memory for the buffers of streamed loops.
  MemoryPool& buffers() { return buffers_; }
  MemoryPool& rings() { return staging_.rings; }
  /// Small pinned blocks, through which kernels report to the host.
  MemoryPool& reports() { return status_buffers_; }
  CopyThreads& copy_threads() { return staging_.copy_threads; }
  Ledger& ledger() { return transfer_stats_; }
  Table& table() { return *table_; }

  Lease lease_queues();
  /// Frees the device memory and pinned memory that is not in use.
  void trim();

 private:
  std::unique_ptr<Backend> backend_;
  MemoryPool buffers_;
  StagingArea staging_;
  MemoryPool status_buffers_;
  std::mutex mutex_;
  std::list<Queues> idle_queues_;
  std::list<Queues> leased_queues_;
  Ledger transfer_stats_;
  std::shared_ptr<Table> table_;  // It is destroyed first, as its transfers use the other members.
};

}  // namespace millrace::detail

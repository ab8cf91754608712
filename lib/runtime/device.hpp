#pragma once

#include <list>
#include <memory>
#include <millrace/runtime/detail/instance.hpp>
#include <mutex>

#include "runtime/backend.hpp"
#include "runtime/host/copy_threads.hpp"
#include "runtime/host/cores.hpp"
#include "runtime/ledger.hpp"
#include "runtime/memory_pool.hpp"

namespace millrace::detail {

/// How pageable memory is staged. docs/performance.md gives the reasons for these values.
struct StagingShape {
  /// The pinned ring of each direction.
  Index ring_bytes = Index{32} << 20U;
  /// The most that one transfer over the link takes from it.
  Index piece_bytes = Index{4} << 20U;
  /// The share of a piece that one thread copies.
  Index task_bytes = Index{256} << 10U;
  /// The thread that drives a job is one more.
  int threads = std::min(usable_cores(), 16) - 1;
};

/// The queues of one running job.
struct Queues {
  std::unique_ptr<Queue> upload;
  std::unique_ptr<Queue> compute;
  std::unique_ptr<Queue> download;
  /// Sends the marks of a download beside it, so that the link does not idle while they are packed.
  std::unique_ptr<Queue> marks;

  void drain() const noexcept;
};

class Table;

/// What all executors on one device share: its back end, its pools, the copying threads, and the
/// table of mapped data.
class Device {
 public:
  struct GiveBack {
    Device* device = nullptr;
    void operator()(Queues* queues) const noexcept { device->give_back(queues); }
  };
  /// The queues are drained when the lease ends.
  using Lease = std::unique_ptr<Queues, GiveBack>;

  explicit Device(std::unique_ptr<Backend> backend, const StagingShape& shape = {});
  ~Device();

  Backend& backend() { return *backend_; }
  [[nodiscard]] const StagingShape& shape() const { return shape_; }
  MemoryPool& buffers() { return buffers_; }
  MemoryPool& rings() { return rings_; }
  /// Small pinned blocks, through which kernels report to the host.
  MemoryPool& reports() { return reports_; }
  CopyThreads& copy_threads() { return copy_threads_; }
  Ledger& ledger() { return ledger_; }
  Table& table() { return *table_; }

  Lease lease_queues();
  void trim();

 private:
  void give_back(const Queues* queues) noexcept;

  std::unique_ptr<Backend> backend_;
  StagingShape shape_;
  MemoryPool buffers_;
  MemoryPool rings_;
  MemoryPool reports_;
  CopyThreads copy_threads_;
  std::mutex mutex_;
  std::list<Queues> idle_queues_;
  std::list<Queues> leased_queues_;
  Ledger ledger_;
  std::unique_ptr<Table> table_;  // Last, as its transfers use the rest.
};

/// A new back end for the device of `instance`.
/// \throws ArgumentError if millrace has none for that execution space.
std::unique_ptr<Backend> make_backend(const Instance& instance);

/// The device of `instance`. It is made on first use, and lasts until `Kokkos::finalize`.
std::shared_ptr<Device> device_of(const Instance& instance);

}  // namespace millrace::detail

// Creates a device's memory pools, and lends its queues to jobs.
#include "runtime/device.hpp"

#include <algorithm>
#include <bit>

#include "runtime/runtime.hpp"

namespace millrace::detail {

Device::Device(std::unique_ptr<Backend> backend, const StagingConfig& config)
    : backend_(std::move(backend)),
      memory_(*backend_, runtime().page_lock,
              [this](const CallTransferStats& moved) {
                transfer_stats_.add(moved);
                views_.report_moves();
              }),
      views_(*backend_, memory_),
      staging_{.config = config,
               .rings = {*backend_, "millrace::ring"},
               .copy_threads = {config.threads, config.task_bytes},
               .host_memory = &runtime().block_cache},
      status_buffers_(*backend_, "millrace::reports"),
      table_(make_table(*backend_, memory_)) {}

Device::QueueLease Device::lease_queues() {
  const std::scoped_lock lock(mutex_);
  if (idle_queues_.empty()) {
    idle_queues_.push_back({.upload = backend_->make_queue(QueueRole::upload),
                            .compute = backend_->make_queue(QueueRole::compute),
                            .download = backend_->make_queue(QueueRole::download),
                            .write_mask = backend_->make_queue(QueueRole::download)});
  }
  leased_queues_.splice(leased_queues_.end(), idle_queues_, idle_queues_.begin());
  return QueueLease(&leased_queues_.back(), EndLease{this});
}

Device::QueueLease Device::lease_queues(const AnyExecutionSpace& instance) {
  QueueLease queues = lease_queues();
  queues->compute->attach(instance.stream);
  return queues;
}

std::shared_ptr<const MemoryBetweenBlocks> Device::memory_between_blocks(Index bytes, Index reach) {
  if (bytes > Index{1} << 30U) return MemoryBetweenBlocks::make(backend_->pages(), bytes, reach);
  // Mapping the guards is slow, so the memory is kept. But a probe fills all of it, so a small one
  // must not get that of a large one.
  const Index least = backend_->pages().granularity();
  const auto size = as_index(std::bit_ceil(static_cast<std::size_t>(std::max(bytes, least))));
  std::shared_ptr<const MemoryBetweenBlocks>& kept = between_blocks_[size];
  if (kept && kept->reach >= reach) return kept;
  kept = nullptr;
  return kept = MemoryBetweenBlocks::make(backend_->pages(), size, reach + (reach / 8));
}

void Device::trim() {
  {
    const PageLock::Exclusive alone(runtime().page_lock);
    between_blocks_.clear();
  }
  views_.trim();
  memory_.trim();
  staging_.rings.trim();
  status_buffers_.trim();
}

void Device::EndLease::operator()(Queues* queues) const noexcept {
  queues->drain();
  const std::scoped_lock lock(device->mutex_);
  std::list<Queues>& leased = device->leased_queues_;
  const auto lease = std::ranges::find(leased, queues, [](Queues& q) { return &q; });
  device->idle_queues_.splice(device->idle_queues_.begin(), leased, lease);
}

}  // namespace millrace::detail

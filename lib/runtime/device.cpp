// Creates a device's memory pools, and lends its queues to jobs.
#include "runtime/device.hpp"

#include <algorithm>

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

std::shared_ptr<const GuardedMemory> Device::guarded_memory(Index bytes, Index reach) {
  if (guarded_ && guarded_->inner.size() >= bytes && guarded_->reach >= reach) return guarded_;
  if (bytes > Index{256} << 20U) return backend_->pages().allocate_guarded(bytes, reach);
  // Mapping the guards is slow, so the memory only grows, and gets room to spare.
  const Index inner = std::max(bytes + (bytes / 4), guarded_ ? guarded_->inner.size() : 0);
  reach = std::max(reach, guarded_ ? guarded_->reach : 0);
  guarded_ = nullptr;
  return guarded_ = backend_->pages().allocate_guarded(inner, reach);
}

void Device::trim() {
  {
    const PageLock::Exclusive alone(runtime().page_lock);
    guarded_ = nullptr;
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

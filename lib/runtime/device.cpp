#include "runtime/device.hpp"

#include <algorithm>

#include "runtime/table/table.hpp"

namespace millrace::detail {

void Queues::drain() const noexcept {
  upload->drain();
  compute->drain();
  download->drain();
  marks->drain();
}

Device::Device(std::unique_ptr<Backend> backend, const StagingShape& shape)
    : backend_(std::move(backend)),
      shape_(shape),
      buffers_(*backend_, Memory::device, "millrace::buffers"),
      rings_(*backend_, Memory::pinned, "millrace::ring"),
      reports_(*backend_, Memory::pinned, "millrace::reports"),
      copy_threads_(shape.threads, shape.task_bytes),
      table_(std::make_unique<Table>(*backend_)) {}

Device::~Device() = default;

Device::Lease Device::lease_queues() {
  const std::scoped_lock lock(mutex_);
  if (idle_queues_.empty()) {
    idle_queues_.push_back({.upload = backend_->make_queue(QueueRole::upload),
                            .compute = backend_->make_queue(QueueRole::compute),
                            .download = backend_->make_queue(QueueRole::download),
                            .marks = backend_->make_queue(QueueRole::download)});
  }
  leased_queues_.splice(leased_queues_.end(), idle_queues_, idle_queues_.begin());
  return Lease(&leased_queues_.back(), GiveBack{this});
}

void Device::trim() {
  buffers_.trim();
  rings_.trim();
  reports_.trim();
  table_->heap().trim();
}

void Device::give_back(const Queues* queues) noexcept {
  queues->drain();
  const std::scoped_lock lock(mutex_);
  const auto lease = std::ranges::find(leased_queues_, queues, [](Queues& q) { return &q; });
  idle_queues_.splice(idle_queues_.begin(), leased_queues_, lease);
}

}  // namespace millrace::detail

// Wraps a real back end and its queues so that they stall and fail as a test asks.
#include "support/fault_injecting_device.hpp"

#include <millrace/core/error.hpp>
#include <thread>
#include <utility>

#include "core/arithmetic.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::test {
namespace {

using detail::Backend;
using detail::Copy;
using detail::MemoryKind;
using detail::Queue;
using detail::QueueRole;

/// A GPU takes about a tenth of a millisecond to fill this.
constexpr Index ballast_bytes = Index{256} << 20U;

class FaultInjectingQueue final : public Queue {
 public:
  FaultInjectingQueue(std::unique_ptr<Queue> real, QueueRole role, FaultState& faults,
                      std::byte* ballast)
      : real_(std::move(real)), role_(role), faults_(&faults), ballast_(ballast) {}

  void attach(void* stream) override {
    real_->attach(stream);
    if (ballast_ != nullptr) failures_at_attach_ = faults_->stream_failures;
  }
  void copy(const Copy& copy) override {
    if (inject_faults()) real_->copy(copy);
  }
  void copy_ranges(std::span<const detail::PackedRange> runs, std::byte* packed) override {
    if (inject_faults()) real_->copy_ranges(runs, packed);
  }
  void fill(std::byte* data, Index bytes, std::byte value) override {
    if (inject_faults()) real_->fill(data, bytes, value);
  }
  void copy_together(std::span<const Copy> copies) override {
    if (inject_faults()) real_->copy_together(copies);
  }
  void find_unwritten(const Copy& copy, std::byte* flag) override {
    if (inject_faults()) real_->find_unwritten(copy, flag);
  }
  void pack_write_mask(const Copy& copy, std::uint32_t* bits) override {
    if (inject_faults()) real_->pack_write_mask(copy, bits);
  }
  void find_changes(std::span<const Copy> pairs, std::byte* flags, bool copies) override {
    if (inject_faults()) real_->find_changes(pairs, flags, copies);
  }
  void checksum(const Copy& copy, std::uint64_t* sum) override {
    if (inject_faults()) real_->checksum(copy, sum);
  }
  void launch(std::function<void()> kernels) override {
    if (inject_faults()) real_->launch(std::move(kernels));
  }
  void record_time(detail::Clock::time_point* time) override { real_->record_time(time); }
  Event record_event() override {
    const Event made = real_->record_event();
    if (!has_failed()) last_good_ = made;
    return made;
  }
  bool is_complete(Event event) override {
    if (has_failed() && event > last_good_) throw DeviceError("an injected failure");
    return faults_->lying_queue == role_ || real_->is_complete(event);
  }
  void drain() noexcept override {
    real_->drain();
    failed_ = false;
    failures_at_attach_.reset();
    faults_->undrained -= std::exchange(undrained_, 0);
  }

 private:
  /// On a GPU, all compute queues share one stream, so each sees the failure of any.
  [[nodiscard]] bool has_failed() const {
    return failed_ || (failures_at_attach_ && *failures_at_attach_ != faults_->stream_failures);
  }

  /// Injects a failure or a random stall, and returns whether the operation is to be carried out.
  bool inject_faults() {
    if (faults_->next_fails()) {
      if (faults_->failure_mode != FailureMode::later) throw DeviceError("an injected failure");
      failed_ = true;
      if (role_ == QueueRole::compute) ++faults_->stream_failures;
    }
    ++undrained_;
    ++faults_->undrained;
    if (faults_->slow_queue == role_ || (faults_->stalls && faults_->random.one_in(6))) {
      const Index percent = faults_->random.between(1, 100);
      if (ballast_ != nullptr) {
        real_->fill(ballast_, ballast_bytes / 100 * percent, std::byte{0});
      } else {
        real_->launch([=] { std::this_thread::sleep_for(std::chrono::microseconds(percent)); });
      }
    }
    return !has_failed();
  }

  std::unique_ptr<Queue> real_;
  QueueRole role_;
  FaultState* faults_;
  std::byte* ballast_;
  Index undrained_ = 0;
  bool failed_ = false;
  std::optional<Index> failures_at_attach_;
  Event last_good_ = 0;
};

/// On the host, where pages never really move, it also poisons what a move does not keep.
class FaultInjectingPages final : public detail::VirtualMemory {
 public:
  FaultInjectingPages(VirtualMemory& real, FaultState& faults, bool on_host)
      : real_(&real), faults_(&faults), on_host_(on_host) {}

  [[nodiscard]] Index granularity() const override { return real_->granularity(); }
  detail::Interval reserve(Index bytes) override {
    if (faults_->next_fails()) return {};
    const detail::Interval addresses = real_->reserve(bytes);
    faults_->live_allocations += addresses.empty() ? 0 : 1;
    return addresses;
  }
  void release(detail::Interval addresses, Index backed_bytes) noexcept override {
    --faults_->live_allocations;
    real_->release(addresses, backed_bytes);
  }
  bool move(const detail::PageMove& move) override {
    if (faults_->next_fails() || !real_->move(move)) return false;
    if (!on_host_) return true;
    std::byte* const data = detail::pointer_to(move.addresses.begin);
    const std::vector old(data, data + move.addresses.size());
    std::fill_n(data, move.addresses.size(), detail::poison);
    for (const detail::Interval& kept : move.kept) {
      const Index offset = kept.begin - move.addresses.begin;
      std::copy_n(old.begin() + offset, kept.size(), data + offset);
    }
    return true;
  }
  std::unique_ptr<detail::AliasableMemory> allocate_aliasable(detail::MemoryKind kind, Index bytes,
                                                              Index block_bytes) override {
    return faults_->next_fails() ? nullptr : real_->allocate_aliasable(kind, bytes, block_bytes);
  }
  void trim() noexcept override { real_->trim(); }
  void wait_for_device() override { real_->wait_for_device(); }

 private:
  VirtualMemory* real_;
  FaultState* faults_;
  bool on_host_;
};

class FaultInjectingBackend final : public Backend {
 public:
  FaultInjectingBackend(const detail::AnyExecutionSpace& instance,
                        std::shared_ptr<FaultState> faults)
      : real_(detail::make_backend(instance)),
        faults_(std::move(faults)),
        on_host_(instance.backend == detail::BackendKind::host),
        pages_(real_->pages(), *faults_, on_host_),
        memory_(*real_, detail::runtime().page_lock, nullptr),
        ballast_(on_host_ ? nullptr
                          : memory_.allocate("ballast", ballast_bytes, detail::BlockUse::solver)) {}

  [[nodiscard]] std::size_t memory_bytes() const override { return real_->memory_bytes(); }
  [[nodiscard]] std::size_t free_bytes() const override { return real_->free_bytes(); }
  [[nodiscard]] bool can_access_pageable() const override { return real_->can_access_pageable(); }
  [[nodiscard]] const char* space_name(MemoryKind kind) const override {
    return real_->space_name(kind);
  }
  [[nodiscard]] bool poisons_buffers() const override { return on_host_ || faults_->stalls; }

  std::byte* allocate(MemoryKind kind, std::size_t bytes) override {
    if (faults_->next_fails()) return nullptr;
    std::byte* data = real_->allocate(kind, bytes);
    faults_->allocations += data != nullptr ? 1 : 0;
    faults_->live_allocations += data != nullptr ? 1 : 0;
    return data;
  }
  void deallocate(MemoryKind kind, std::byte* data, std::size_t bytes) noexcept override {
    --faults_->live_allocations;
    real_->deallocate(kind, data, bytes);
  }

  MemoryKind memory_kind_of(const detail::StridedArray& array) override {
    if (!on_host_) return real_->memory_kind_of(array);
    return array.data == faults_->resident ? MemoryKind::device : faults_->user_memory;
  }
  detail::VirtualMemory& pages() override { return pages_; }
  detail::OwnersTable* owners_table() override { return real_->owners_table(); }

  std::unique_ptr<Queue> make_queue(QueueRole role) override {
    return std::make_unique<FaultInjectingQueue>(real_->make_queue(role), role, *faults_,
                                                 ballast_.get());
  }
  detail::StreamEvent record_stream_event(void* stream) override {
    return real_->record_stream_event(stream);
  }

 private:
  std::unique_ptr<Backend> real_;
  std::shared_ptr<FaultState> faults_;
  bool on_host_;
  FaultInjectingPages pages_;
  detail::DeviceMemory memory_;
  detail::DeviceMemory::Block ballast_;
};

}  // namespace

FaultInjectingDevice::FaultInjectingDevice(const detail::AnyExecutionSpace& instance)
    : device_(std::make_shared<detail::Device>(
          std::make_unique<FaultInjectingBackend>(instance, faults_),
          detail::StagingConfig{
              .ring_bytes = 8192, .piece_bytes = 2048, .task_bytes = 700, .threads = 2})) {}

void FaultInjectingDevice::attach_to(const detail::ExecutorContext& executor) const {
  executor.state->use_device(device_);
}

}  // namespace millrace::test

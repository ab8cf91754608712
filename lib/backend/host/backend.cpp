// The back end for machines without a GPU: ordinary memory, and a thread for each queue.
#include "backend/backend.hpp"

#include <atomic>
#include <cstring>
#include <exception>
#include <millrace/runtime/host_memory.hpp>
#include <new>

#include "backend/host/strided_copy.hpp"
#include "backend/host/virtual_memory.hpp"
#include "backend/host/worker.hpp"
#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// Calls `visit(to_offset, from_offset, position, written)` for each element, in order.
template <class Visit>
void for_each_mask_entry(const Copy& copy, const Visit& visit) {
  const Index mask_stride = copy.from_strides[0] / copy.element_bytes;
  for_each_row(copy, {0, copy.elements()}, [&](Index to, Index from, Index position, Index length) {
    const std::byte* mask = copy.write_mask + (from / copy.element_bytes);
    for (Index i = 0; i < length; ++i) {
      visit(to + (i * copy.to_strides[0]), from + (i * copy.from_strides[0]), position + i,
            mask[i * mask_stride] != std::byte{0});
    }
  });
}

class HostQueue final : public Queue {
 public:
  HostQueue(QueueRole role, bool (*launch_on_caller)())
      : role_(role), launch_on_caller_(launch_on_caller) {}

  void attach(void* /*stream*/) override {}

  void copy(const Copy& copy) override {
    post([copy] {
      if (copy.write_mask == nullptr) {
        copy_on_host(copy, {0, copy.elements()}, nullptr, Stores::cached);
        return;
      }
      for_each_mask_entry(copy, [&](Index to, Index from, Index /*position*/, bool written) {
        if (written) std::memcpy(copy.to + to, copy.from + from, copy.element_bytes);
      });
    });
  }

  void copy_ranges(std::span<const PackedRange> ranges, std::byte* packed) override {
    post([ranges, packed, up = role_ == QueueRole::upload] {
      for (const PackedRange& range : ranges) {
        std::byte* const there = packed + range.offset;
        std::memcpy(up ? range.device : there, up ? there : range.device, range.bytes);
      }
    });
  }

  void fill(std::byte* data, Index bytes, std::byte value) override {
    post([=] { std::memset(data, std::to_integer<int>(value), bytes); });
  }

  void find_unwritten(const Copy& copy, std::byte* flag) override {
    post([copy, flag] {
      bool all = true;
      for_each_mask_entry(copy, [&](Index, Index, Index, bool written) { all = all && written; });
      if (!all) *flag = std::byte{1};
    });
  }

  void pack_write_mask(const Copy& copy, std::uint32_t* bits) override {
    post([copy, bits] {
      std::fill_n(bits, ceil_div(copy.elements(), 32), 0U);
      for_each_mask_entry(copy, [&](Index, Index, Index position, bool written) {
        if (written) bits[position / 32] |= 1U << static_cast<unsigned>(position % 32);
      });
    });
  }

  void copy_together(std::span<const Copy> copies) override {
    for (const Copy& one : copies) copy(one);
  }

  void find_changes(std::span<const Copy> pairs, std::byte* flags, bool copies) override {
    for (const Copy& pair : pairs) {
      post([pair, flag = flags++, copies] {
        if (std::memcmp(pair.to, pair.from, pair.bytes()) == 0) return;
        *flag = std::byte{1};
        if (copies) std::memcpy(pair.to, pair.from, pair.bytes());
      });
    }
  }

  void checksum(const Copy& copy, std::uint64_t* sum) override {
    post([copy, sum] { *sum ^= checksum_on_host(copy, {0, copy.elements()}); });
  }

  void launch(std::function<void()> kernels) override {
    if (launch_on_caller_ == nullptr || !launch_on_caller_()) return post(std::move(kernels));
    worker_.drain();
    attempt(kernels);
  }

  void record_time(Clock::time_point* time) override {
    post([time] { *time = Clock::now(); });
  }

  Event record_event() override {
    post([this] { ++completed_; });
    return ++recorded_;
  }

  bool is_complete(Event event) override {
    if (completed_ >= event) return true;
    if (failed_) std::rethrow_exception(failure_);
    return false;
  }

  void drain() noexcept override {
    worker_.drain();
    completed_ = recorded_;
    failure_ = nullptr;
    failed_ = false;
  }

 private:
  void post(std::function<void()> operation) {
    worker_.post([this, operation = std::move(operation)] { attempt(operation); });
  }

  /// After a failure, the queue skips all operations until it is drained.
  void attempt(const std::function<void()>& operation) {
    if (failed_) return;
    try {
      operation();
    } catch (...) {
      failure_ = std::current_exception();
      failed_ = true;
    }
  }

  QueueRole role_;
  bool (*launch_on_caller_)();
  Event recorded_ = 0;
  std::atomic<Event> completed_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  Worker worker_;
};

class HostBackend final : public Backend {
 public:
  explicit HostBackend(bool (*launch_on_caller)()) : launch_on_caller_(launch_on_caller) {}

  [[nodiscard]] std::size_t memory_bytes() const override { return host_memory_bytes(); }
  [[nodiscard]] std::size_t free_bytes() const override { return memory_bytes(); }
  [[nodiscard]] bool can_access_pageable() const override { return true; }
  [[nodiscard]] const char* space_name(MemoryKind /*kind*/) const override { return "Host"; }
  [[nodiscard]] bool poisons_buffers() const override { return true; }

  std::byte* allocate(MemoryKind /*kind*/, std::size_t bytes) override {
    if (bytes > memory_bytes()) return nullptr;  // An overcommitting system might promise it.
    return static_cast<std::byte*>(::operator new(bytes, alignment, std::nothrow));
  }
  void deallocate(MemoryKind /*kind*/, std::byte* data, std::size_t /*bytes*/) noexcept override {
    ::operator delete(data, alignment);
  }

  MemoryKind memory_kind_of(const StridedArray& /*array*/) override { return MemoryKind::pageable; }
  VirtualMemory& pages() override { return *pages_; }
  OwnersTable* owners_table() override { return nullptr; }

  std::unique_ptr<Queue> make_queue(QueueRole role) override {
    return std::make_unique<HostQueue>(role, launch_on_caller_);
  }
  /// A launch on the host returns when it is done, so there is nothing to wait for.
  StreamEvent record_stream_event(void* /*stream*/) override { return nullptr; }

 private:
  static constexpr std::align_val_t alignment{allocation_alignment};
  bool (*launch_on_caller_)();
  std::unique_ptr<VirtualMemory> pages_ = make_host_virtual_memory();
};

}  // namespace

std::unique_ptr<Backend> make_host_backend(bool (*launch_on_caller)()) {
  return std::make_unique<HostBackend>(launch_on_caller);
}

}  // namespace millrace::detail

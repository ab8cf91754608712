// The CUDA back end: device and pinned memory, queries of pointers, and events on users' streams.
#include "backend/cuda/backend.hpp"

#include <cuda.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "backend/cuda/api.hpp"
#include "backend/cuda/kernels.hpp"
#include "backend/cuda/queue.hpp"
#include "backend/cuda/virtual_memory.hpp"

namespace millrace::detail {
namespace {

using cuda::check;
using cuda::DeviceScope;

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int device) : device_(device), pages_(cuda::make_virtual_memory(device)) {
    const DeviceScope scope(device_);
    std::size_t free_bytes = 0;
    check(cudaMemGetInfo(&free_bytes, &memory_bytes_), "asking for the device's size");
    check(cudaDeviceGetAttribute(&pageable_access_, cudaDevAttrPageableMemoryAccess, device_),
          "asking what the device can reach");
  }

  [[nodiscard]] std::size_t memory_bytes() const override { return memory_bytes_; }
  [[nodiscard]] std::size_t free_bytes() const override {
    const DeviceScope scope(device_);
    std::size_t free = 0;
    std::size_t all = 0;
    check(cudaMemGetInfo(&free, &all), "asking for the device's free memory");
    return free;
  }
  [[nodiscard]] bool can_access_pageable() const override { return pageable_access_ != 0; }
  [[nodiscard]] const char* space_name(MemoryKind kind) const override {
    if (kind == MemoryKind::pageable) return "Host";
    return kind == MemoryKind::pinned ? "CudaHostPinned" : "Cuda";
  }
  [[nodiscard]] bool poisons_buffers() const override { return false; }

  std::byte* allocate(MemoryKind kind, std::size_t bytes) override {
    const DeviceScope scope(device_);
    void* data = nullptr;
    const cudaError_t status = kind == MemoryKind::device
                                   ? cudaMalloc(&data, bytes)
                                   : cudaHostAlloc(&data, bytes, cudaHostAllocMapped);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(status, "allocating memory");
    return static_cast<std::byte*>(data);
  }

  void deallocate(MemoryKind kind, std::byte* data, std::size_t /*bytes*/) noexcept override {
    const DeviceScope scope(device_);
    kind == MemoryKind::device ? cudaFree(data) : cudaFreeHost(data);
  }

  MemoryKind memory_kind_of(const StridedArray& array) override {
    const DeviceScope scope(device_);
    // Only the driver's interface tells where an allocation or a registration ends.
    unsigned type = 0;
    unsigned managed = 0;
    CUdeviceptr on_device = 0;
    CUdeviceptr start = 0;
    std::size_t size = 0;
    std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                     CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                     CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    std::array<void*, names.size()> values{&type, &managed, &on_device, &start, &size};
    const Interval addresses = array.addresses();
    const auto first = static_cast<CUdeviceptr>(addresses.begin);
    if (cuPointerGetAttributes(names.size(), names.data(), values.data(), first) != CUDA_SUCCESS) {
      return MemoryKind::pageable;
    }
    if (managed != 0 || type == CU_MEMORYTYPE_DEVICE) return MemoryKind::device;
    // The spilled pages of a View are in host memory, but only the device can reach them.
    if (CUmemGenericAllocationHandle page = 0;
        type == CU_MEMORYTYPE_HOST &&
        cuMemRetainAllocationHandle(&page, array.data) == CUDA_SUCCESS) {
      cuMemRelease(page);
      return MemoryKind::device;
    }
    const bool all_pinned = type == CU_MEMORYTYPE_HOST && on_device == first &&
                            static_cast<CUdeviceptr>(addresses.end) <= start + size;
    return all_pinned ? MemoryKind::pinned : MemoryKind::pageable;
  }

  VirtualMemory& pages() override { return *pages_; }

  OwnersTable* owners_table() override {
    const DeviceScope scope(device_);
    return cuda::current_owners_table();
  }

  std::unique_ptr<Queue> make_queue(QueueRole role) override {
    return cuda::make_queue(device_, role);
  }

  StreamEvent record_stream_event(void* stream) override {
    const DeviceScope scope(device_);
    const std::shared_ptr<CUevent_st> event = unused_event();
    check(cudaEventRecord(event.get(), static_cast<cudaStream_t>(stream)), "recording an event");
    return [event, device = device_] {
      const DeviceScope waiting(device);
      check(cudaEventSynchronize(event.get()), "waiting for kernels");
    };
  }

 private:
  /// Events are reused, since each launch on mapped data records one.
  std::shared_ptr<CUevent_st> unused_event() {
    constexpr std::size_t most_kept = 16;
    const std::scoped_lock lock(events_mutex_);
    const auto unused =
        std::ranges::find_if(events_, [](const auto& kept) { return kept.use_count() == 1; });
    if (unused != events_.end()) return *unused;
    std::shared_ptr event = cuda::make_event(cudaEventDisableTiming);
    if (events_.size() < most_kept) events_.push_back(event);
    return event;
  }

  int device_;
  std::unique_ptr<VirtualMemory> pages_;
  std::size_t memory_bytes_ = 0;
  int pageable_access_ = 0;
  std::mutex events_mutex_;
  std::vector<std::shared_ptr<CUevent_st>> events_;
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(int device) {
  return std::make_unique<CudaBackend>(device);
}

void order_cuda_streams(const AnyExecutionSpace& first, const AnyExecutionSpace& second) {
  if (first.device == second.device && first.stream == second.stream) return;
  const DeviceScope on_first(first.device);
  const cuda::UniqueEvent event = cuda::make_event(cudaEventDisableTiming);
  check(cudaEventRecord(event.get(), static_cast<cudaStream_t>(first.stream)), "ordering streams");
  const DeviceScope on_second(second.device);
  check(cudaStreamWaitEvent(static_cast<cudaStream_t>(second.stream), event.get()),
        "ordering streams");
}

}  // namespace millrace::detail

// Maps device memory and pinned host memory into one address range, with CUDA's driver interface.
#include "backend/cuda/virtual_memory.hpp"

#include <cuda.h>

#include <algorithm>
#include <vector>

#include "backend/cuda/api.hpp"
#include "backend/host/topology.hpp"
#include "core/arithmetic.hpp"

namespace millrace::detail::cuda {
namespace {

void check_driver(CUresult status, const char* doing) {
  if (status == CUDA_SUCCESS) return;
  const char* text = "an unknown error";
  cuGetErrorString(status, &text);
  throw DeviceError(std::string("CUDA failed while ") + doing + ": " + text);
}

/// Blocks of physical memory. One that has been mapped lives on until it is unmapped.
struct PhysicalBlocks {
  PhysicalBlocks() = default;
  PhysicalBlocks(const PhysicalBlocks&) = delete;
  PhysicalBlocks& operator=(const PhysicalBlocks&) = delete;
  ~PhysicalBlocks() {
    for (const auto& block : list) cuMemRelease(block.first);
  }

  /// Each block's handle and size.
  std::vector<std::pair<CUmemGenericAllocationHandle, Index>> list;
};

class CudaVirtualMemory final : public VirtualMemory {
 public:
  explicit CudaVirtualMemory(int device) : device_(device) {
    const DeviceScope scope(device_);
    int rdma = 0;
    cuDeviceGetAttribute(&rdma, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED,
                         device);
    cuDeviceGetAttribute(&host_.location.id, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID, device);
    host_.type = on_device_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    host_.location = {CU_MEM_LOCATION_TYPE_HOST_NUMA, std::max(host_.location.id, 0)};
    on_device_.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    on_device_.allocFlags.gpuDirectRDMACapable = rdma;
    check_driver(
        cuMemGetAllocationGranularity(&granularity_, &on_device_, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
        "asking for the size of a page");
  }

  [[nodiscard]] Index granularity() const override { return as_index(granularity_); }

  Interval reserve(Index bytes) override {
    const DeviceScope scope(device_);
    CUdeviceptr begin = 0;
    if (cuMemAddressReserve(&begin, bytes, 0, 0, 0) != CUDA_SUCCESS) return {};
    return {static_cast<Index>(begin), static_cast<Index>(begin) + bytes};
  }

  void release(Interval addresses, Index backed_bytes) noexcept override {
    const DeviceScope scope(device_);
    if (backed_bytes > 0) cuMemUnmap(addresses.begin, backed_bytes);
    cuMemAddressFree(addresses.begin, addresses.size());
  }

  bool move(const PageMove& move) override {
    const DeviceScope scope(device_);
    PhysicalBlocks blocks;
    if (!create(blocks, move) || !copy_kept(blocks, move)) return false;
    if (move.replaces) {
      check_driver(cuMemUnmap(move.addresses.begin, move.addresses.size()), "unmapping pages");
    }
    map(blocks, move.addresses);
    return true;
  }

  void wait_for_device() override {
    const DeviceScope scope(device_);
    check(cudaDeviceSynchronize(), "waiting for the device");
  }

 private:
  bool create(PhysicalBlocks& blocks, const PageMove& move) const {
    const bool to_host = move.to != MemoryKind::device;
    // The driver pins whatever it is asked for, until Linux kills the process.
    if (to_host && move.addresses.size() > available_host_bytes()) return false;
    blocks.list.reserve(ceil_div(move.addresses.size(), move.block_bytes));
    for (Index rest = move.addresses.size(); rest > 0; rest -= move.block_bytes) {
      const Index bytes = std::min(rest, move.block_bytes);
      CUmemGenericAllocationHandle handle = 0;
      const CUresult status = cuMemCreate(&handle, bytes, to_host ? &host_ : &on_device_, 0);
      if (status == CUDA_ERROR_OUT_OF_MEMORY) return false;
      check_driver(status, "allocating pages");
      blocks.list.emplace_back(handle, bytes);
    }
    return true;
  }

  /// Fills the new blocks through a second address range, while the old ones are still in place.
  bool copy_kept(const PhysicalBlocks& blocks, const PageMove& move) {
    if (move.kept.empty()) return true;
    const Interval second = reserve(move.addresses.size());
    if (second.empty()) return false;
    const auto release_second = [this](const Interval* range) { release(*range, range->size()); };
    const std::unique_ptr<const Interval, decltype(release_second)> owner(&second, release_second);
    map(blocks, second);
    for (const Interval& part : move.kept) {
      check(cudaMemcpyAsync(pointer_to(second.begin + part.begin - move.addresses.begin),
                            pointer_to(part.begin), part.size(), cudaMemcpyDefault),
            "moving pages");
    }
    wait_for_device();
    return true;
  }

  /// Only the device gets access. If the host had it too, `cudaMemcpy` would take a range with
  /// pages on both sides for host memory, and crash on the device's pages.
  void map(const PhysicalBlocks& blocks, Interval addresses) const {
    for (Index at = addresses.begin; const auto& [handle, bytes] : blocks.list) {
      check_driver(cuMemMap(at, bytes, 0, handle, 0), "mapping pages");
      at += bytes;
    }
    const CUmemAccessDesc access{on_device_.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    check_driver(cuMemSetAccess(addresses.begin, addresses.size(), &access, 1), "mapping pages");
  }

  int device_;
  CUmemAllocationProp on_device_{};
  CUmemAllocationProp host_{};
  std::size_t granularity_ = 0;
};

}  // namespace

std::unique_ptr<VirtualMemory> make_virtual_memory(int device) {
  return std::make_unique<CudaVirtualMemory>(device);
}

}  // namespace millrace::detail::cuda

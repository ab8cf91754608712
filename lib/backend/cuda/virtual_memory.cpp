// Maps device memory and pinned host memory into one address range, with CUDA's driver interface.
#include "backend/cuda/virtual_memory.hpp"

#include <cuda.h>

#include <algorithm>
#include <array>
#include <map>
#include <millrace/runtime/host_memory.hpp>
#include <utility>
#include <vector>

#include "backend/cuda/api.hpp"
#include "backend/host/topology.hpp"
#include "core/arithmetic.hpp"
#include "core/scope_exit.hpp"

namespace millrace::detail::cuda {
namespace {

void check_driver(CUresult status, const char* doing) {
  if (status == CUDA_SUCCESS) return;
  const char* text = "an unknown error";
  cuGetErrorString(status, &text);
  throw DeviceError(std::string("CUDA failed while ") + doing + ": " + text);
}

/// A block of physical memory. It lives on after this for as long as it is mapped.
class PhysicalBlock {
 public:
  PhysicalBlock(CUmemGenericAllocationHandle handle, Index bytes)
      : handle_(handle), bytes_(bytes) {}
  PhysicalBlock(PhysicalBlock&& other) noexcept
      : handle_(other.handle_), bytes_(std::exchange(other.bytes_, 0)) {}
  PhysicalBlock& operator=(PhysicalBlock&&) = delete;
  ~PhysicalBlock() {
    if (bytes_ > 0) cuMemRelease(handle_);
  }

  [[nodiscard]] CUmemGenericAllocationHandle handle() const { return handle_; }
  [[nodiscard]] Index bytes() const { return bytes_; }

 private:
  CUmemGenericAllocationHandle handle_;
  Index bytes_;
};
using PhysicalBlocks = std::vector<PhysicalBlock>;

/// Returns nothing if there is not enough memory.
std::optional<PhysicalBlock> create_block(Index bytes, const CUmemAllocationProp& where) {
  CUmemGenericAllocationHandle handle = 0;
  const CUresult status = cuMemCreate(&handle, bytes, &where, 0);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) return std::nullopt;
  check_driver(status, "allocating pages");
  return PhysicalBlock(handle, bytes);
}

/// Lets the processor that has the memory `own` read and write `addresses`.
void allow(Interval addresses, const CUmemAllocationProp& own) {
  const CUmemAccessDesc access{own.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  check_driver(cuMemSetAccess(addresses.begin, addresses.size(), &access, 1), "mapping pages");
}

/// Returns an empty interval if there are no addresses.
Interval reserve_addresses(Index bytes) {
  CUdeviceptr begin = 0;
  if (cuMemAddressReserve(&begin, bytes, 0, 0, 0) != CUDA_SUCCESS) return {};
  return {static_cast<Index>(begin), static_cast<Index>(begin) + bytes};
}

/// Only the device gets access. If the host had it too, `cudaMemcpy` would take a range with pages
/// on both sides for host memory, and crash on the device's pages.
void map_blocks(std::span<const PhysicalBlock> blocks, Interval addresses,
                const CUmemAllocationProp& device) {
  for (Index at = addresses.begin; const PhysicalBlock& block : blocks) {
    check_driver(cuMemMap(at, block.bytes(), 0, block.handle(), 0), "mapping pages");
    at += block.bytes();
  }
  allow(addresses, device);
}

class MappedBlocks final : public AliasableMemory {
 public:
  /// If no addresses are left, `addresses` is empty.
  MappedBlocks(PhysicalBlocks blocks, const CUmemAllocationProp& device)
      : blocks_(std::move(blocks)), device_(device) {
    const Interval all{0, std::ssize(blocks_) * blocks_.front().bytes()};
    own_ = map_parts(all.size(), std::array{AliasedPart{all}});
  }

  [[nodiscard]] Interval addresses() const override { return own_ ? *own_ : Interval{}; }
  Alias alias(Index bytes, std::span<const AliasedPart> parts) override {
    return map_parts(bytes, parts);
  }

 private:
  [[nodiscard]] Alias map_parts(Index bytes, std::span<const AliasedPart> parts) const {
    const DeviceScope scope(device_.location.id);
    const Interval all = reserve_addresses(bytes);
    if (all.empty()) return nullptr;
    std::vector<Interval> places;
    for (const auto& [part, offset] : parts) {
      places.push_back({all.begin + offset, all.begin + offset + part.size()});
    }
    Alias range(new Interval(all), [places, device = device_.location.id](const Interval* own) {
      const DeviceScope freeing(device);
      for (const Interval& place : places) cuMemUnmap(place.begin, place.size());
      cuMemAddressFree(own->begin, own->size());
      delete own;
    });
    const Index first = own_ ? own_->begin : 0;
    const Index block_bytes = blocks_.front().bytes();
    for (std::size_t p = 0; p < parts.size(); ++p) {
      const Interval part = parts[p].addresses;
      map_blocks(
          std::span(blocks_).subspan((part.begin - first) / block_bytes, part.size() / block_bytes),
          places[p], device_);
    }
    return range;
  }

  PhysicalBlocks blocks_;
  CUmemAllocationProp device_;
  Alias own_;
};

/// Idle host blocks are kept up to the host's memory divided by this.
constexpr Index idle_divisor = 16;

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
    return reserve_addresses(bytes);
  }

  void release(Interval addresses, Index backed_bytes) noexcept override {
    const DeviceScope scope(device_);
    if (backed_bytes > 0) cuMemUnmap(addresses.begin, backed_bytes);
    keep_host_blocks(addresses);
    cuMemAddressFree(addresses.begin, addresses.size());
  }

  bool move(const PageMove& move) override {
    const DeviceScope scope(device_);
    PhysicalBlocks blocks;
    if (!create(blocks, move) || !copy_kept(blocks, move)) return false;
    if (move.replaces) {
      check_driver(cuMemUnmap(move.addresses.begin, move.addresses.size()), "unmapping pages");
    }
    map_blocks(blocks, move.addresses, on_device_);
    keep_host_blocks(move.addresses);
    for (Index at = move.addresses.begin; PhysicalBlock & block : blocks) {
      const Index address = std::exchange(at, at + block.bytes());
      if (move.to != MemoryKind::device) host_blocks_.emplace(address, std::move(block));
    }
    return true;
  }

  std::unique_ptr<AliasableMemory> allocate_aliasable(MemoryKind kind, Index bytes,
                                                      Index block_bytes) override {
    const DeviceScope scope(device_);
    const bool on_host = kind != MemoryKind::device;
    if (on_host && bytes > available_host_bytes()) return nullptr;
    PhysicalBlocks blocks;
    for (Index at = 0; at < bytes; at += block_bytes) {
      std::optional<PhysicalBlock> block = create_block(block_bytes, on_host ? host_ : on_device_);
      if (!block) return nullptr;
      blocks.push_back(std::move(*block));
    }
    auto memory = std::make_unique<MappedBlocks>(std::move(blocks), on_device_);
    if (memory->addresses().empty()) return nullptr;
    if (on_host) allow(memory->addresses(), host_);
    return memory;
  }

  void trim() noexcept override {
    idle_.clear();
    idle_bytes_ = 0;
  }

  void wait_for_device() override {
    const DeviceScope scope(device_);
    check(cudaDeviceSynchronize(), "waiting for the device");
  }

 private:
  bool create(PhysicalBlocks& blocks, const PageMove& move) {
    const bool to_host = move.to != MemoryKind::device;
    bool has_checked = !to_host;
    for (Index rest = move.addresses.size(); rest > 0; rest -= move.block_bytes) {
      const Index bytes = std::min(rest, move.block_bytes);
      if (const auto idle = to_host ? idle_.find(bytes) : idle_.end(); idle != idle_.end()) {
        blocks.push_back(std::move(idle_.extract(idle).mapped()));
        idle_bytes_ -= bytes;
        continue;
      }
      // The driver pins whatever it is asked for, until Linux kills the process.
      if (!std::exchange(has_checked, true) && rest > available_host_bytes()) {
        trim();
        if (rest > available_host_bytes()) return false;
      }
      std::optional<PhysicalBlock> block = create_block(bytes, to_host ? host_ : on_device_);
      if (!block) return false;
      blocks.push_back(std::move(*block));
    }
    return true;
  }

  /// Keeps the host blocks that have just been unmapped from `addresses`, since pinning new ones
  /// takes ten times as long as filling them.
  void keep_host_blocks(Interval addresses) noexcept {
    for (auto block = host_blocks_.lower_bound(addresses.begin);
         block != host_blocks_.end() && block->first < addresses.end;) {
      auto node = host_blocks_.extract(block++);
      node.key() = node.mapped().bytes();
      if (idle_bytes_ + node.key() > most_idle_bytes_) continue;
      idle_bytes_ += node.key();
      idle_.insert(std::move(node));
    }
  }

  /// Fills the new blocks through a second address range, while the old ones are still in place.
  bool copy_kept(const PhysicalBlocks& blocks, const PageMove& move) {
    if (move.kept.empty()) return true;
    const Interval second = reserve(move.addresses.size());
    if (second.empty()) return false;
    const ScopeExit release_second([&] { release(second, second.size()); });
    map_blocks(blocks, second, on_device_);
    for (const Interval& part : move.kept) {
      check(cudaMemcpyAsync(pointer_to(second.begin + part.begin - move.addresses.begin),
                            pointer_to(part.begin), part.size(), cudaMemcpyDefault),
            "moving pages");
    }
    wait_for_device();
    return true;
  }

  int device_;
  CUmemAllocationProp on_device_{};
  CUmemAllocationProp host_{};
  std::size_t granularity_ = 0;
  /// The host blocks that are mapped, by their address, and the idle ones, by their size.
  std::map<Index, PhysicalBlock> host_blocks_;
  std::multimap<Index, PhysicalBlock> idle_;
  Index idle_bytes_ = 0;
  Index most_idle_bytes_ = as_index(host_memory_bytes()) / idle_divisor;
};

}  // namespace

std::unique_ptr<VirtualMemory> make_virtual_memory(int device) {
  return std::make_unique<CudaVirtualMemory>(device);
}

}  // namespace millrace::detail::cuda

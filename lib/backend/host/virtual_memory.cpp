// Address ranges for a machine without a GPU, in ordinary memory.
#include "backend/host/virtual_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <millrace/runtime/host_memory.hpp>
#include <new>

#include "backend/backend.hpp"
#include "backend/host/topology.hpp"
#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

AliasableMemory::Alias map_anonymous(Index bytes, int protection, int flags) {
  void* const start = mmap(nullptr, bytes, protection, flags | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  return {new Interval{address_of(start), address_of(start) + bytes},
          [start, bytes](const Interval* own) {
            munmap(start, bytes);
            delete own;
          }};
}

class SharedMapping final : public AliasableMemory {
 public:
  explicit SharedMapping(Alias own) : own_(std::move(own)) {}

  [[nodiscard]] Interval addresses() const override { return *own_; }
  Alias alias(Index bytes, std::span<const AliasedPart> parts) override {
    Alias range = map_anonymous(bytes, PROT_NONE, MAP_PRIVATE | MAP_NORESERVE);
    const auto map_again = [&](const AliasedPart& part) {
      // With an old size of 0, this maps the same pages once more.
      return mremap(pointer_to(part.addresses.begin), 0, part.addresses.size(),
                    MREMAP_MAYMOVE | MREMAP_FIXED,
                    pointer_to(range->begin + part.offset)) != MAP_FAILED;
    };
    return range && std::ranges::all_of(parts, map_again) ? range : nullptr;
  }

 private:
  Alias own_;
};

class HostVirtualMemory final : public VirtualMemory {
 public:
  [[nodiscard]] Index granularity() const override { return page_bytes_; }

  Interval reserve(Index bytes) override {
    // An overcommitting system would promise more than it has, and later kill the process.
    const bool fits = bytes <= as_index(host_memory_bytes()) - reserved_ &&
                      (bytes < least_checked_bytes || bytes <= available_host_bytes());
    const void* const data = fits ? ::operator new(bytes, alignment, std::nothrow) : nullptr;
    if (data == nullptr) return {};
    reserved_ += bytes;
    return {address_of(data), address_of(data) + bytes};
  }
  void release(Interval addresses, Index /*backed_bytes*/) noexcept override {
    reserved_ -= addresses.size();
    ::operator delete(pointer_to(addresses.begin), alignment);
  }

  bool move(const PageMove& /*move*/) override { return true; }
  void trim() noexcept override {}
  void wait_for_device() override {}

  std::unique_ptr<AliasableMemory> allocate_aliasable(MemoryKind /*kind*/, Index bytes,
                                                      Index /*block_bytes*/) override {
    AliasableMemory::Alias own = map_anonymous(bytes, PROT_READ | PROT_WRITE, MAP_SHARED);
    return own ? std::make_unique<SharedMapping>(std::move(own)) : nullptr;
  }

 private:
  /// Asking Linux takes longer than allocating and clearing a smaller array does.
  static constexpr Index least_checked_bytes = Index{8} << 20U;
  static constexpr std::align_val_t alignment{allocation_alignment};
  Index page_bytes_ = sysconf(_SC_PAGESIZE);
  Index reserved_ = 0;
};

}  // namespace

std::unique_ptr<VirtualMemory> make_host_virtual_memory() {
  return std::make_unique<HostVirtualMemory>();
}

}  // namespace millrace::detail

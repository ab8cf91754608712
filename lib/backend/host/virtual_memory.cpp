// Address ranges for a machine without a GPU, in ordinary memory.
#include "backend/host/virtual_memory.hpp"

#include <sys/mman.h>

#include <millrace/runtime/host_memory.hpp>
#include <new>

#include "backend/backend.hpp"
#include "backend/host/topology.hpp"
#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

class HostVirtualMemory final : public VirtualMemory {
 public:
  [[nodiscard]] Index granularity() const override { return page_bytes; }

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

  std::shared_ptr<const GuardedMemory> allocate_guarded(Index bytes, Index reach) override {
    // That is a multiple of every system's page.
    constexpr Index unit = Index{64} << 10U;
    const auto [inner, block, guard] = GuardedMemory::sizes(bytes, reach, unit);
    const Index all = inner + (2 * guard);
    void* const start = mmap(nullptr, all, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return nullptr;
    const Index begin = address_of(start);
    std::shared_ptr<const GuardedMemory> memory(
        new GuardedMemory{{begin + guard, begin + guard + inner}, {begin, begin + block}, guard},
        [start, all](const GuardedMemory* own) {
          munmap(start, all);
          delete own;
        });
    for (Index at = block; at < 2 * guard; at += block) {
      // With an old size of 0, this maps the same pages once more.
      void* const place = pointer_to(begin + at + (at < guard ? 0 : inner));
      if (mremap(start, 0, block, MREMAP_MAYMOVE | MREMAP_FIXED, place) == MAP_FAILED)
        return nullptr;
    }
    return memory;
  }

 private:
  static constexpr Index page_bytes = 4096;
  /// Asking Linux takes longer than allocating and clearing a smaller array does.
  static constexpr Index least_checked_bytes = Index{8} << 20U;
  static constexpr std::align_val_t alignment{allocation_alignment};
  Index reserved_ = 0;
};

}  // namespace

std::unique_ptr<VirtualMemory> make_host_virtual_memory() {
  return std::make_unique<HostVirtualMemory>();
}

}  // namespace millrace::detail

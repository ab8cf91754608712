// A cache of large blocks of host memory, for the long lists that mapping builds and frees.
#pragma once

#include <map>
#include <memory_resource>
#include <mutex>

namespace millrace::detail {

/// Smaller blocks come from `new`.
inline constexpr std::size_t smallest_cached_block = std::size_t{64} << 10U;

/// The system takes large blocks back when they are freed, and faults their pages in again on the
/// next use. That costs more than mapping a million structs. Blocks have the alignment of `new`.
class BlockCache final : public std::pmr::memory_resource {
 public:
  /// Frees the blocks that are not in use.
  void trim() noexcept;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* data, std::size_t bytes, std::size_t alignment) override;
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::mutex mutex_;
  std::multimap<std::size_t, void*> by_size_;
  std::size_t cached_bytes_ = 0;
};

}  // namespace millrace::detail

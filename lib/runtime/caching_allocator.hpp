// An allocator and a vector that reuse large host blocks, through the runtime's BlockCache.
#pragma once

#include <cstddef>
#include <vector>

namespace millrace::detail {

void* allocate_cached(std::size_t bytes);
void deallocate_cached(void* data, std::size_t bytes) noexcept;

template <class T>
struct CachingAllocator {
  using value_type = T;

  CachingAllocator() = default;
  template <class U>
  explicit CachingAllocator(const CachingAllocator<U>& /*other*/) {}

  // NOLINTBEGIN(bugprone-multi-level-implicit-pointer-conversion)
  T* allocate(std::size_t count) { return static_cast<T*>(allocate_cached(count * sizeof(T))); }
  void deallocate(T* data, std::size_t count) noexcept {
    deallocate_cached(data, count * sizeof(T));
  }
  // NOLINTEND(bugprone-multi-level-implicit-pointer-conversion)
  bool operator==(const CachingAllocator&) const = default;
};

/// A vector for lists that may have an entry for each struct or pointer in the user's data.
template <class T>
using PooledVector = std::vector<T, CachingAllocator<T>>;

}  // namespace millrace::detail

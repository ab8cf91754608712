// An allocator and a vector that reuse large host blocks, through the runtime's BlockCache.
#pragma once

#include <cstddef>
#include <vector>

namespace millrace::detail {

void* take_recycled(std::size_t bytes);
void recycle(void* data, std::size_t bytes) noexcept;

template <class T>
struct Recycler {
  using value_type = T;

  Recycler() = default;
  template <class U>
  explicit Recycler(const Recycler<U>& /*other*/) {}

  // NOLINTBEGIN(bugprone-multi-level-implicit-pointer-conversion)
  T* allocate(std::size_t count) { return static_cast<T*>(take_recycled(count * sizeof(T))); }
  void deallocate(T* data, std::size_t count) noexcept { recycle(data, count * sizeof(T)); }
  // NOLINTEND(bugprone-multi-level-implicit-pointer-conversion)
  bool operator==(const Recycler&) const = default;
};

/// A vector for lists that may have an entry for each struct or pointer in the user's data.
template <class T>
using Recycled = std::vector<T, Recycler<T>>;

}  // namespace millrace::detail

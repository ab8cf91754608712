#pragma once

#include <cstddef>
#include <vector>

namespace millrace::detail {

/// The system takes large allocations back when they are freed, and faults their pages in again,
/// which costs more than mapping a million structs does. These keep a bounded few for reuse.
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

/// A list that may grow as long as the user's data has parts.
template <class T>
using Recycled = std::vector<T, Recycler<T>>;

}  // namespace millrace::detail

// Divides large allocations among many small arrays.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "backend/backend.hpp"

namespace millrace::detail {

/// A range that was allocated at once may be freed in parts, because blocks that are mapped
/// together can be unmapped separately. Device addresses are plain integers here.
class DeviceHeap {
 public:
  /// A large allocation. It is freed once nothing lies in it.
  struct Arena {
    Interval addresses;
    std::shared_ptr<void> owner;
  };
  /// Returns an arena of at least so many bytes, or an empty one if there is no room.
  using Source = std::function<Arena(Index bytes)>;

  explicit DeviceHeap(Source source) : source_(std::move(source)) {}

  /// Returns exactly `bytes`, aligned to `allocation_alignment`, or nothing if there is no room.
  Interval allocate(Index bytes);
  void deallocate(Interval range);
  /// The owner of the arena that holds an allocated address.
  [[nodiscard]] void* owner_of(Index address);

 private:
  void add_free(Interval range);
  void remove_free(Interval range);

  Source source_;
  std::mutex mutex_;
  /// The usable part of each arena, by its first address.
  std::map<Index, Arena> arenas_;
  /// The free ranges as begin -> end, and again as (size, begin).
  std::map<Index, Index> free_;
  std::set<std::pair<Index, Index>> by_size_;
};

}  // namespace millrace::detail

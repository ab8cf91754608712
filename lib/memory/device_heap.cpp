// A best-fit allocator over arenas of device memory.
#include "memory/device_heap.hpp"

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// This much stays unused at the end of an arena, so no range or copy merges with the next.
constexpr Index unused_end_bytes = allocation_alignment;

}  // namespace

Interval DeviceHeap::allocate(Index bytes) {
  std::unique_lock lock(mutex_);
  auto fit = by_size_.lower_bound({bytes, 0});
  if (fit != by_size_.end() && fit->second % allocation_alignment != 0) {
    fit = by_size_.lower_bound({bytes + allocation_alignment, 0});
  }
  Interval free;
  if (fit != by_size_.end()) {
    free = {fit->second, fit->second + fit->first};
    remove_free(free);
  } else {
    // The source may wait for other threads, which may want to free something here.
    lock.unlock();
    Arena arena = source_(bytes + unused_end_bytes);
    if (arena.addresses.empty()) return {};
    arena.addresses.end -= unused_end_bytes;
    free = arena.addresses;
    lock.lock();
    arenas_.emplace(free.begin, std::move(arena));
  }
  const Index begin = round_up(free.begin, allocation_alignment);
  add_free({free.begin, begin});
  add_free({begin + bytes, free.end});
  return {begin, begin + bytes};
}

void DeviceHeap::deallocate(Interval range) {
  decltype(arenas_)::node_type unused;  // It is destroyed after the lock is released.
  const std::scoped_lock lock(mutex_);
  if (const auto after = free_.find(range.end); after != free_.end()) {
    range.end = after->second;
    remove_free({after->first, range.end});
  }
  if (const auto above = free_.lower_bound(range.begin);
      above != free_.begin() && std::prev(above)->second == range.begin) {
    const auto before = std::prev(above);
    range.begin = before->first;
    remove_free({before->first, before->second});
  }
  const auto arena = arenas_.find(range.begin);
  if (arena == arenas_.end() || arena->second.addresses != range) return add_free(range);
  unused = arenas_.extract(arena);
}

void* DeviceHeap::owner_of(Index address) {
  const std::scoped_lock lock(mutex_);
  return std::prev(arenas_.upper_bound(address))->second.owner.get();
}

void DeviceHeap::add_free(Interval range) {
  if (range.empty()) return;
  free_.emplace(range.begin, range.end);
  by_size_.emplace(range.size(), range.begin);
}

void DeviceHeap::remove_free(Interval range) {
  free_.erase(range.begin);
  by_size_.erase({range.size(), range.begin});
}

}  // namespace millrace::detail

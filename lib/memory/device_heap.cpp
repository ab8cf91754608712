// A best-fit allocator over large device allocations, which keeps some idle ones for reuse.
#include "memory/device_heap.hpp"

#include "core/arithmetic.hpp"
#include "profiling/kokkos_tools.hpp"

namespace millrace::detail {
namespace {

/// A GPU driver reserves this much even for the smallest allocation.
constexpr Index min_allocation_bytes = Index{2} << 20U;
/// This much stays unused at the end of an allocation, so no range or copy merges with the next.
constexpr Index unused_end_bytes = allocation_alignment;
/// Idle allocations are kept for later regions, up to the device's memory divided by this.
constexpr Index idle_divisor = 16;
constexpr const char* heap_label = "millrace::mapped";

}  // namespace

Interval DeviceHeap::allocate(Index bytes) {
  const std::scoped_lock lock(mutex_);
  const auto range_of = [](const auto& entry) {
    return Interval{entry->second, entry->second + entry->first};
  };
  auto fit = by_size_.lower_bound({bytes, 0});
  if (fit != by_size_.end() && fit->second % allocation_alignment != 0) {
    fit = by_size_.lower_bound({bytes + allocation_alignment, 0});
  }
  // Do not put a small block in a large idle allocation, which could then never be freed.
  const bool reuse = fit != by_size_.end() &&
                     (fit->first / 4 <= bytes + min_allocation_bytes || !is_idle(range_of(fit)));
  Interval free;
  if (reuse) {
    free = range_of(fit);
    remove_free(free);
  } else {
    const Index size = round_up(bytes + unused_end_bytes, min_allocation_bytes);
    std::byte* data = allocate_labelled(heap_label, *backend_, MemoryKind::device, size);
    if (data == nullptr && idle_bytes_ > 0) {
      free_idle(0);
      data = allocate_labelled(heap_label, *backend_, MemoryKind::device, size);
    }
    if (data == nullptr) return {};
    free = {address_of(data), address_of(data) + size - unused_end_bytes};
    allocations_.emplace(free.begin, free.end);
  }
  const Index begin = round_up(free.begin, allocation_alignment);
  add_free({free.begin, begin});
  add_free({begin + bytes, free.end});
  return {begin, begin + bytes};
}

void DeviceHeap::deallocate(Interval range) {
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
  add_free(range);
  free_idle(static_cast<Index>(backend_->memory_bytes()) / idle_divisor);
}

void DeviceHeap::trim() {
  const std::scoped_lock lock(mutex_);
  free_idle(0);
}

void DeviceHeap::add_free(Interval range) {
  if (range.empty()) return;
  free_.emplace(range.begin, range.end);
  by_size_.emplace(range.size(), range.begin);
  if (is_idle(range)) idle_bytes_ += range.size();
}

void DeviceHeap::remove_free(Interval range) {
  free_.erase(range.begin);
  by_size_.erase({range.size(), range.begin});
  if (is_idle(range)) idle_bytes_ -= range.size();
}

bool DeviceHeap::is_idle(Interval free) const {
  const auto allocation = allocations_.find(free.begin);
  return allocation != allocations_.end() && allocation->second == free.end;
}

void DeviceHeap::free_idle(Index keep) {
  // The largest allocations are freed first.
  for (auto above = by_size_.end(); idle_bytes_ > keep;) {
    const auto [size, begin] = *std::prev(above);
    if (!is_idle({begin, begin + size})) {
      --above;
      continue;
    }
    remove_free({begin, begin + size});
    allocations_.erase(begin);
    deallocate_labelled(heap_label, *backend_, MemoryKind::device, pointer_to(begin),
                        size + unused_end_bytes);
  }
}

}  // namespace millrace::detail

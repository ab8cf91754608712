// Gives each View its memory, and keeps the list of Views for reports and for Kokkos Tools.
#include "memory/view_heap.hpp"

#include <algorithm>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/view_allocation.hpp>

#include "core/arithmetic.hpp"
#include "profiling/kokkos_tools.hpp"

namespace millrace::detail {

bool ViewAllocation::is_used_by_plain_code() const {
  const auto use_count = kokkos_use_count.load();
  return memory->loans > 0 || memory->exposed || (use_count != nullptr && use_count(*this) > 1);
}

ViewHeap::ViewHeap(Backend& backend, DeviceMemory& memory)
    : backend_(&backend),
      memory_(&memory),
      small_views_([this](Index /*bytes*/) { return new_arena(); }) {}

DeviceHeap::Arena ViewHeap::new_arena() {
  std::unique_lock lock(mutex_);
  DeviceMemory::Range range = std::move(idle_arena_);
  lock.unlock();
  if (!range)
    range = memory_->allocate_range("(small Views)", backend_->pages().granularity(), true);
  range->is_arena = true;
  range->exposed = false;
  const Interval addresses = range->addresses();
  const auto keep = [this](PagedRange* arena) {
    DeviceMemory::Range idle(arena, {memory_});
    const std::scoped_lock guard(mutex_);
    idle_arena_.swap(idle);
  };
  return {addresses, std::shared_ptr<PagedRange>(range.release(), keep)};
}

void ViewHeap::trim() {
  DeviceMemory::Range idle;
  const std::scoped_lock lock(mutex_);
  idle_arena_.swap(idle);
}

void ViewHeap::add_views(StatsByLabel& rows) {
  const std::scoped_lock lock(mutex_);
  for (const ViewMemory* view : views_) {
    Report::Row& row = rows[view->label()];
    const Index spilled = view->spilled().size();
    row.resident_bytes += view->addresses().size() - spilled;
    row.spilled_bytes += spilled;
  }
}

void ViewHeap::report_moves() {
  const std::scoped_lock lock(mutex_);
  for (ViewMemory* view : views_) {
    if (view->reported_spill_ == view->spilled().size()) continue;
    view->report(false);
    view->reported_spill_ = view->spilled().size();
    view->report(true);
  }
}

ViewMemory::ViewMemory(std::shared_ptr<ViewHeap> heap, std::string label, Index bytes)
    : heap_(std::move(heap)), label_(std::move(label)) {
  if (bytes <= heap_->backend().pages().granularity() / 2) {
    // Even an empty View has an address of its own.
    addresses_.begin = heap_->small_views_.allocate(std::max<Index>(bytes, 1)).begin;
    addresses_.end = addresses_.begin + bytes;
    range_ = static_cast<PagedRange*>(heap_->small_views_.owner_of(addresses_.begin));
  } else {
    own_range_ = heap_->memory().allocate_range(label_, bytes, false);
    range_ = own_range_.get();
    addresses_ = {range_->addresses().begin, range_->addresses().begin + bytes};
  }
  const std::scoped_lock lock(heap_->mutex_);
  heap_->views_.insert(this);
  reported_spill_ = spilled().size();
  report(true);
}

ViewMemory::~ViewMemory() {
  try {
    heap_->backend().pages().wait_for_device();
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the next call reports it too.
  }
  {
    const std::scoped_lock lock(heap_->mutex_);
    report(false);
    heap_->views_.erase(this);
  }
  if (!own_range_)
    heap_->small_views_.deallocate(
        {addresses_.begin, std::max(addresses_.end, addresses_.begin + 1)});
}

void ViewMemory::report(bool is_allocated) const {
  const Index cut = addresses_.end - reported_spill_;
  for (const auto& [kind, part] : {std::pair(MemoryKind::device, Interval{addresses_.begin, cut}),
                                   std::pair(MemoryKind::pinned, Interval{cut, addresses_.end})}) {
    if (part.empty()) continue;
    report_allocation(heap_->backend(), {label_, kind, pointer_to(part.begin), part.size()},
                      is_allocated);
  }
}

}  // namespace millrace::detail

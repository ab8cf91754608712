// Allocates the memory of a device's millrace Views, and reports where it lies.
#pragma once

#include <set>

#include "memory/device_heap.hpp"
#include "memory/device_memory.hpp"

namespace millrace::detail {

class ViewHeap;

/// The memory of one View. A large View has a range of its own, and small ones share one.
class ViewMemory {
 public:
  /// \throws AllocationError
  ViewMemory(std::shared_ptr<ViewHeap> heap, std::string label, Index bytes);
  ViewMemory(const ViewMemory&) = delete;
  ViewMemory& operator=(const ViewMemory&) = delete;
  /// Waits for the device first, as freeing a Kokkos View does.
  ~ViewMemory();

  [[nodiscard]] ViewHeap& heap() const { return *heap_; }
  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] Interval addresses() const { return addresses_; }
  [[nodiscard]] Interval spilled() const { return addresses_.within(range_->spilled()); }
  [[nodiscard]] PagedRange& range() const { return *range_; }

  /// As in `PagedRange`, but for this View alone, while small Views share a range.
  std::atomic<int> loans = 0;
  std::atomic<bool> exposed = false;

 private:
  friend class ViewHeap;
  /// Tells Kokkos Tools of the resident and the spilled part, as two allocations.
  void report(bool is_allocated) const;

  std::shared_ptr<ViewHeap> heap_;
  std::string label_;
  DeviceMemory::Range own_range_;
  PagedRange* range_ = nullptr;
  Interval addresses_;
  /// The spilled bytes that Kokkos Tools were last told of.
  Index reported_spill_ = 0;
};

/// Any thread may use it.
class ViewHeap {
 public:
  ViewHeap(Backend& backend, DeviceMemory& memory);

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] DeviceMemory& memory() const { return *memory_; }

  [[nodiscard]] bool has_views() {
    const std::scoped_lock lock(mutex_);
    return !views_.empty();
  }
  /// Adds each View's resident and spilled bytes to the row of its label.
  void add_views(StatsByLabel& rows);
  /// Tells Kokkos Tools of the Views whose pages have moved.
  void report_moves();
  /// Frees the memory that no View uses.
  void trim();

  /// Whether the program has made an array whose elements may hold Views.
  std::atomic<bool> has_nested_views = false;

 private:
  friend class ViewMemory;

  DeviceHeap::Arena new_arena();

  Backend* backend_;
  DeviceMemory* memory_;
  std::mutex mutex_;
  /// One is kept, so that a short-lived small View needs no call of the driver.
  DeviceMemory::Range idle_arena_;
  DeviceHeap small_views_;
  std::set<ViewMemory*> views_;
};

}  // namespace millrace::detail

// The allocator of device memory for mapped data.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "backend/backend.hpp"

namespace millrace::detail {

/// A range that was allocated at once may be freed in parts, because blocks that are mapped
/// together can be unmapped separately. Device addresses are plain integers here.
class DeviceHeap {
 public:
  explicit DeviceHeap(Backend& backend) : backend_(&backend) {}
  DeviceHeap(const DeviceHeap&) = delete;
  DeviceHeap& operator=(const DeviceHeap&) = delete;
  ~DeviceHeap() { trim(); }

  /// Returns exactly `bytes`, aligned to `allocation_alignment`, or nothing if the device is full.
  Interval allocate(Index bytes);
  void deallocate(Interval range);

  /// Returns to the back end the allocations that are entirely unused.
  void trim();

 private:
  void add_free(Interval range);
  void remove_free(Interval range);
  [[nodiscard]] bool is_idle(Interval free) const;
  void free_idle(Index keep);

  Backend* backend_;
  std::mutex mutex_;
  /// The usable part of each back-end allocation, and the free ranges in them, as begin -> end.
  std::map<Index, Index> allocations_;
  std::map<Index, Index> free_;
  /// The free ranges again, as (size, begin).
  std::set<std::pair<Index, Index>> by_size_;
  Index idle_bytes_ = 0;
};

}  // namespace millrace::detail

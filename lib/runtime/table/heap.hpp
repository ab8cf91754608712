#pragma once

#include <map>
#include <mutex>
#include <set>

#include "runtime/backend.hpp"

namespace millrace::detail {

/// Device memory for mapped data. What is taken in one piece may be given back in many, as blocks
/// that arrive together can leave apart. Addresses are plain numbers here.
class Heap {
 public:
  explicit Heap(Backend& backend) : backend_(&backend) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap() { trim(); }

  /// Exactly `bytes`, aligned to `allocation_alignment`; empty if the device has no room.
  Interval take(Index bytes);
  void give_back(Interval range);

  /// Frees the allocations that are not in use.
  void trim();

 private:
  void add_free(Interval range);
  void remove_free(Interval range);
  [[nodiscard]] bool is_idle(Interval free) const;
  void free_idle(Index keep);

  Backend* backend_;
  std::mutex mutex_;
  /// The usable part of each allocation, and the free ranges in them: from begin to end.
  std::map<Index, Index> allocations_;
  std::map<Index, Index> free_;
  /// The same ranges as size and begin.
  std::set<std::pair<Index, Index>> by_size_;
  Index idle_bytes_ = 0;
};

}  // namespace millrace::detail

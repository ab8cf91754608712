// The present table: which host data is mapped to one device, and which regions refer to it.
#pragma once

#include <map>
#include <millrace/runtime/detail/mapped_query.hpp>
#include <mutex>
#include <set>

#include "mapping/copy/async_transfers.hpp"
#include "mapping/pointers/pointer_index.hpp"
#include "mapping/table/mapping_ref.hpp"
#include "runtime/runtime.hpp"

namespace millrace::detail {

/// The reference that `enter_data` creates. Its roots overlap, and together cover `top`.
struct UnscopedRef {
  MappingRef ref;
  Interval top;
  /// Later references have larger numbers.
  std::uint64_t serial = 0;
};

class PresentTable {
 public:
  PresentTable(Backend& backend, DeviceMemory& memory);
  PresentTable(const PresentTable&) = delete;
  PresentTable& operator=(const PresentTable&) = delete;
  ~PresentTable();

  /// Prints the data that is still mapped, and frees it.
  void close() noexcept;

  DeviceHeap& heap() { return heap_; }
  AsyncTransferQueue& async_transfers() { return async_transfers_; }

  /// The state that `Lock` protects.
  struct State {
    BlockMap blocks;
    PointerIndex pointers;
    /// The key is the start of `top`.
    std::multimap<Index, UnscopedRef> unscoped;
    std::set<const MappingRef*> scoped;
    /// For each stream, an event after the latest loop on mapped data that may still be running.
    std::map<void*, StreamEvent> loops;
    /// The latest transfer that writes to host memory whose block has been erased.
    AsyncTransferQueue::Ticket last_exit = 0;
    bool closed = false;
  };

  class Lock {
   public:
    /// \throws ArgumentError if this thread already has the lock, as it does inside a mapper.
    explicit Lock(PresentTable& table);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

    State* operator->() const { return &table_->state_; }
    State& operator*() const { return table_->state_; }

   private:
    PresentTable* table_;
  };

  [[nodiscard]] bool is_locked_by_this_thread() const {
    return locker_ == std::this_thread::get_id();
  }

  void note_pinned_data() { has_pinned_data_ = true; }
  /// Whether kernels may be able to access the host's copy of some block. It takes no lock.
  [[nodiscard]] bool may_have_accessible_data() const {
    return has_pinned_data_ || backend_->can_access_pageable();
  }

  /// Implements the queries of mapped_query.hpp, over all tables.
  static bool any_maps(const StridedArray& array, bool only_if_reachable);

 private:
  /// Whether nothing is mapped and no transfer is running. The caller must have the lock.
  [[nodiscard]] bool is_idle() const;

  Backend* backend_;
  DeviceHeap heap_;
  std::mutex mutex_;
  std::atomic<std::thread::id> locker_;
  State state_;
  /// Whether this table is counted by `anything_mapped`.
  bool in_use_ = false;
  /// Pinned memory has been mapped since the table was last idle.
  std::atomic<bool> has_pinned_data_ = false;
  AsyncTransferQueue async_transfers_;
};

}  // namespace millrace::detail

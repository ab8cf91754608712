// A pool that reuses blocks of pinned host memory, since allocating them stalls the device.
#pragma once

#include <list>
#include <mutex>

#include "backend/backend.hpp"

namespace millrace::detail {

/// It never holds more blocks than were in use at once. Any thread may use it.
class PinnedPool {
 public:
  struct Deleter {
    PinnedPool* pool = nullptr;
    void operator()(std::byte* data) const noexcept { pool->deallocate(data); }
  };
  using Allocation = std::unique_ptr<std::byte, Deleter>;

  /// Kokkos Tools see its blocks under `label`.
  PinnedPool(Backend& backend, const char* label) : backend_(&backend), label_(label) {}
  PinnedPool(const PinnedPool&) = delete;
  PinnedPool& operator=(const PinnedPool&) = delete;
  ~PinnedPool() { trim(); }

  /// Returns the smallest idle block that fits, or else frees the idle blocks and allocates one.
  /// \throws AllocationError if there is not enough memory.
  Allocation allocate(std::size_t bytes);

  /// Frees the blocks that are not in use.
  void trim();

 private:
  struct Entry {
    std::byte* data = nullptr;
    std::size_t bytes = 0;
  };

  void deallocate(const std::byte* data) noexcept;
  void free_idle() noexcept;

  Backend* backend_;
  const char* label_;
  std::mutex mutex_;
  // Entries are spliced between the lists, so returning a block cannot fail.
  std::list<Entry> idle_;
  std::list<Entry> in_use_;
};

}  // namespace millrace::detail

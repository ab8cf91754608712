// A pool that reuses blocks of device or pinned memory, since allocating them stalls the device.
#pragma once

#include <list>
#include <mutex>

#include "backend/backend.hpp"

namespace millrace::detail {

/// It never holds more blocks than were in use at once. Any thread may use it.
class MemoryPool {
 public:
  struct Deleter {
    MemoryPool* pool = nullptr;
    void operator()(std::byte* data) const noexcept { pool->deallocate(data); }
  };
  using Allocation = std::unique_ptr<std::byte, Deleter>;

  /// Kokkos Tools see its blocks under `label`.
  MemoryPool(Backend& backend, MemoryKind kind, const char* label)
      : backend_(&backend), kind_(kind), label_(label) {}
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool() { trim(); }

  /// Returns the smallest idle block that fits, or else frees the idle blocks and allocates one.
  /// \throws AllocationError if there is not enough memory.
  Allocation allocate(std::size_t bytes);

  [[nodiscard]] std::size_t idle_bytes();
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
  MemoryKind kind_;
  const char* label_;
  std::mutex mutex_;
  // Entries are spliced between the lists, so returning a block cannot fail.
  std::list<Entry> idle_;
  std::list<Entry> in_use_;
};

}  // namespace millrace::detail

// Hands out and takes back the blocks of a pool of device or pinned memory.
#include "memory/memory_pool.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>

#include "profiling/kokkos_tools.hpp"

namespace millrace::detail {

MemoryPool::Allocation MemoryPool::allocate(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  idle_.sort([](const Entry& a, const Entry& b) { return a.bytes < b.bytes; });
  const auto fit = std::ranges::find_if(idle_, [&](const Entry& e) { return e.bytes >= bytes; });
  if (fit != idle_.end()) {
    in_use_.splice(in_use_.end(), idle_, fit);
  } else {
    free_idle();
    std::list<Entry> fresh(1);
    fresh.front() = {allocate_labelled(label_, *backend_, kind_, bytes), bytes};
    if (fresh.front().data == nullptr) {
      throw AllocationError(fmt::format(
          "could not allocate {} of {} memory{}", format_bytes(bytes),
          kind_ == MemoryKind::device ? "device" : "pinned host",
          kind_ == MemoryKind::device ? "; free some, or set a lower memory_limit" : ""));
    }
    in_use_.splice(in_use_.end(), fresh);
  }
  return Allocation(in_use_.back().data, Deleter{this});
}

std::size_t MemoryPool::idle_bytes() {
  const std::scoped_lock lock(mutex_);
  std::size_t bytes = 0;
  for (const Entry& entry : idle_) bytes += entry.bytes;
  return bytes;
}

void MemoryPool::trim() {
  const std::scoped_lock lock(mutex_);
  free_idle();
}

void MemoryPool::deallocate(const std::byte* data) noexcept {
  const std::scoped_lock lock(mutex_);
  idle_.splice(idle_.end(), in_use_, std::ranges::find(in_use_, data, &Entry::data));
}

void MemoryPool::free_idle() noexcept {
  for (const Entry& entry : idle_)
    deallocate_labelled(label_, *backend_, kind_, entry.data, entry.bytes);
  idle_.clear();
}

}  // namespace millrace::detail

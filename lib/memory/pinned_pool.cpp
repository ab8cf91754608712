// Hands out and takes back the blocks of a pool of pinned memory.
#include "memory/pinned_pool.hpp"

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>

#include "profiling/kokkos_tools.hpp"

namespace millrace::detail {

PinnedPool::Allocation PinnedPool::allocate(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  idle_.sort([](const Entry& a, const Entry& b) { return a.bytes < b.bytes; });
  const auto fit = std::ranges::find_if(idle_, [&](const Entry& e) { return e.bytes >= bytes; });
  if (fit != idle_.end()) {
    in_use_.splice(in_use_.end(), idle_, fit);
  } else {
    free_idle();
    std::list<Entry> fresh(1);
    fresh.front() = {allocate_labelled(label_, *backend_, MemoryKind::pinned, bytes), bytes};
    if (fresh.front().data == nullptr) {
      throw AllocationError("could not allocate " + format_bytes(bytes) + " of pinned host memory");
    }
    in_use_.splice(in_use_.end(), fresh);
  }
  return Allocation(in_use_.back().data, Deleter{this});
}

void PinnedPool::trim() {
  const std::scoped_lock lock(mutex_);
  free_idle();
}

void PinnedPool::deallocate(const std::byte* data) noexcept {
  const std::scoped_lock lock(mutex_);
  idle_.splice(idle_.end(), in_use_, std::ranges::find(in_use_, data, &Entry::data));
}

void PinnedPool::free_idle() noexcept {
  for (const Entry& entry : idle_)
    deallocate_labelled(label_, *backend_, MemoryKind::pinned, entry.data, entry.bytes);
  idle_.clear();
}

}  // namespace millrace::detail

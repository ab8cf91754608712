// Keeps freed host blocks by size, rounded up to a power of two.
#include "memory/block_cache.hpp"

#include <bit>

namespace millrace::detail {

/// This limits address space. Pages that were never touched use no memory.
constexpr std::size_t most_cached_bytes = std::size_t{2} << 30U;

void* BlockCache::do_allocate(std::size_t bytes, std::size_t /*alignment*/) {
  if (bytes < smallest_cached_block) return ::operator new(bytes);
  const std::scoped_lock lock(mutex_);
  const auto cached = by_size_.extract(std::bit_ceil(bytes));
  if (!cached) return ::operator new(std::bit_ceil(bytes));
  cached_bytes_ -= cached.key();
  return cached.mapped();
}

void BlockCache::do_deallocate(void* data, std::size_t bytes, std::size_t /*alignment*/) {
  if (bytes < smallest_cached_block) return ::operator delete(data);
  const std::size_t size = std::bit_ceil(bytes);
  const std::scoped_lock lock(mutex_);
  if (cached_bytes_ + size > most_cached_bytes) return ::operator delete(data);
  by_size_.emplace(size, data);
  cached_bytes_ += size;
}

void BlockCache::trim() noexcept {
  const std::scoped_lock lock(mutex_);
  for (const auto& cached : by_size_) ::operator delete(cached.second);
  by_size_.clear();
  cached_bytes_ = 0;
}

}  // namespace millrace::detail

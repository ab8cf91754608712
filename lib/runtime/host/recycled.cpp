#include "runtime/host/recycled.hpp"

#include <bit>
#include <map>
#include <mutex>
#include <new>

namespace millrace::detail {
namespace {

constexpr std::size_t smallest_kept = std::size_t{64} << 10U;
/// Of address space. Pages that were never touched cost nothing.
constexpr std::size_t most_kept = std::size_t{2} << 30U;

struct Shelf {
  std::mutex mutex;
  std::multimap<std::size_t, void*> by_size;
  std::size_t bytes = 0;
};

Shelf& shelf() {
  // Never destroyed: a region may end after the destructors of statics have run.
  static auto* const the_shelf = new Shelf;  // NOLINT(cppcoreguidelines-owning-memory)
  return *the_shelf;
}

}  // namespace

void* take_recycled(std::size_t bytes) {
  if (bytes < smallest_kept) return ::operator new(bytes);
  const std::scoped_lock lock(shelf().mutex);
  const auto kept = shelf().by_size.extract(std::bit_ceil(bytes));
  if (!kept) return ::operator new(std::bit_ceil(bytes));
  shelf().bytes -= kept.key();
  return kept.mapped();
}

void recycle(void* data, std::size_t bytes) noexcept {
  if (bytes < smallest_kept) return ::operator delete(data);
  const std::size_t size = std::bit_ceil(bytes);
  const std::scoped_lock lock(shelf().mutex);
  if (shelf().bytes + size > most_kept) return ::operator delete(data);
  shelf().by_size.emplace(size, data);
  shelf().bytes += size;
}

void free_recycled() noexcept {
  const std::scoped_lock lock(shelf().mutex);
  for (const auto& kept : shelf().by_size) ::operator delete(kept.second);
  shelf().by_size.clear();
  shelf().bytes = 0;
}

}  // namespace millrace::detail

// Searches the bytes of a loop's body for addresses that it has captured outside its windows.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <millrace/loops/detail/window/captured_addresses.hpp>

#include "core/arithmetic.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace millrace::detail {
namespace {

constexpr Index word_bytes = sizeof(void*);

/// Whether `word` equals an extent or a stride of `array`, as some words of a View do.
bool describes_shape(Index word, const StridedArray& array) {
  return std::ranges::count(array.extents, word) > 0 ||
         std::ranges::count(array.strides, saturating_product(word, array.element_bytes)) > 0;
}

}  // namespace

void AddressSearch::exclude_bytes(const void* object, std::size_t bytes) {
  const Index begin = address_of(object);
  skipped_.push_back({begin, begin + as_index(bytes)});
}

Addresses AddressSearch::find(const void* original, const void* copy, std::size_t bytes,
                              OwnMemory own) const {
  const Index start = address_of(copy);
  const Interval itself{start, start + as_index(bytes)};
  std::vector<char> is_skipped(bytes / word_bytes);
  for (const Interval& part : skipped_) {
    if (!itself.contains(part)) continue;
    std::fill(is_skipped.begin() + ceil_div(part.begin - start, word_bytes),
              is_skipped.begin() + ((part.end - start) / word_bytes), 1);
  }
  Addresses found;
  for (Index w = 0; w < std::ssize(is_skipped); ++w) {
    const Index word = word_at(pointer_to(start) + (w * word_bytes));
    const Index in_original = word_at(static_cast<const std::byte*>(original) + (w * word_bytes));
    if (own == OwnMemory::every_word) {
      // Each copy of a string or a vector points to memory of its own.
      const bool is_left_out =
          is_skipped[w] != 0 || (word != in_original && is_host_address(pointer_to(word)));
      found.push_back(is_left_out ? nullptr : pointer_to(word));
      continue;
    }
    if (is_skipped[w] != 0 || !may_be_address(word) || itself.contains(word)) continue;
    if (word == in_original || (own == OwnMemory::list && is_host_address(pointer_to(word)))) {
      found.push_back(pointer_to(in_original));
    }
  }
  return found;
}

bool points_into(std::span<const std::byte* const> addresses, const Storage& storage) {
  if (storage.array.bytes() == 0) return false;
  const Interval array = storage.array.addresses();
  const auto* const owner = static_cast<const std::byte*>(storage.owner.get());
  return std::ranges::any_of(addresses, [&](const std::byte* address) {
    const Index word = address_of(address);
    if (array.contains(word)) return true;
    if (describes_shape(word, storage.array)) return false;
    // The Views of one allocation all point at its reference count.
    for (Index at = 0; at + word_bytes <= as_index(storage.owner_bytes); at += word_bytes) {
      if (word_at(owner + at) == word) return is_host_address(address);
    }
    return false;
  });
}

bool is_host_address(const std::byte* address) {
#ifdef __SANITIZE_ADDRESS__
  // The sanitizer's shadow memory holds no user data, but most pairs of ints seem to point there.
  std::size_t scale = 0;
  std::size_t shadow = 0;
  __asan_get_shadow_mapping(&scale, &shadow);
  const auto stack = static_cast<std::size_t>(address_of(__builtin_frame_address(0)));
  if (static_cast<std::size_t>(address_of(address)) - shadow < stack >> scale) return false;
#endif
  // A pointer may lie just outside its array: at its end, or before it for indices from 1.
  static const Index page = sysconf(_SC_PAGESIZE);
  const Index own = floor_div(address_of(address), page) * page;
  return std::ranges::any_of(std::array{own, own - page, own + page}, [](Index start) {
    unsigned char in_memory = 0;
    return mincore(pointer_to(start), 1, &in_memory) == 0;
  });
}

}  // namespace millrace::detail

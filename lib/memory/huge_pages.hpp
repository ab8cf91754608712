// Asks Linux for huge pages, which cause fewer page faults and TLB misses.
#pragma once

#include <sys/mman.h>

#include "core/arithmetic.hpp"

namespace millrace::detail {

/// Call it before the host memory is first touched.
inline void prefer_huge_pages(const void* data, Index bytes) {
  constexpr Index huge_page = Index{2} << 20U;
  const Index first = round_up(address_of(data), huge_page);
  const Index rest = address_of(data) + bytes - first;
  if (rest >= huge_page) madvise(pointer_to(first), rest, MADV_HUGEPAGE);
}

}  // namespace millrace::detail

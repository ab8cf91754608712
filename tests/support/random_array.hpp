// Strided arrays with random layouts, and a way to visit their elements.
#pragma once

#include <array>
#include <millrace/core/detail/strided_array.hpp>
#include <numeric>

#include "support/random.hpp"

namespace millrace::test {

/// An array at `data` with its dimensions in any order, and now and then gaps between them.
inline detail::StridedArray random_layout(Random& random, std::byte* data, Index element_bytes,
                                          int rank, const detail::Indices& extents) {
  detail::StridedArray array{.data = data, .element_bytes = element_bytes, .rank = rank};
  std::array<int, max_rank> order{};
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(order.begin(), order.begin() + rank);
  const bool gaps = random.one_in(2);
  Index stride = gaps && random.one_in(3) ? 2 : 1;
  for (int d = 0; d < rank; ++d) {
    array.extents[order[d]] = extents[order[d]];
    array.strides[order[d]] = stride * element_bytes;
    stride = (stride * extents[order[d]]) + (gaps ? random.between(0, 2) : 0);
  }
  return array;
}

/// Calls `visit(index)` for every point of `box`.
template <class Visit>
void for_each_point(const detail::Box& box, const Visit& visit) {
  for (Index n = 0; n < box.volume(); ++n) {
    detail::Indices index{};
    Index rest = n;
    for (int d = 0; d < max_rank; ++d) {
      index[d] = box[d].begin + (rest % box[d].size());
      rest /= box[d].size();
    }
    visit(index);
  }
}

inline std::byte* address_of(const detail::StridedArray& array, const detail::Indices& index) {
  return array.data +
         std::inner_product(index.begin(), index.end(), array.strides.begin(), Index{0});
}

}  // namespace millrace::test

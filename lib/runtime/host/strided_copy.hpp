#pragma once

#include <cstdint>

#include "runtime/copy.hpp"

namespace millrace::detail {

/// Calls `row(to_offset, from_offset, position, length)` for each stretch of the first dimension
/// among the elements `part` of `copy`. Offsets are in bytes, and the rest counts elements in
/// order.
template <class Row>
void for_each_row(const Copy& copy, Interval part, const Row& row) {
  Indices index{};
  Index rest = part.begin;
  for (int d = 0; d < copy.rank; ++d) {
    index[d] = rest % copy.extents[d];
    rest /= copy.extents[d];
  }
  for (Index position = part.begin; position < part.end;) {
    Index to_offset = 0;
    Index from_offset = 0;
    for (int d = 0; d < copy.rank; ++d) {
      to_offset += index[d] * copy.to_strides[d];
      from_offset += index[d] * copy.from_strides[d];
    }
    const Index length = std::min(copy.extents[0] - index[0], part.end - position);
    row(to_offset, from_offset, position, length);
    position += length;
    index[0] = 0;
    for (int d = 1; d < copy.rank && ++index[d] == copy.extents[d]; ++d) index[d] = 0;
  }
}

/// Calls `visit(to_offset, from_offset, bytes)` for each stretch among the elements `part` that is
/// unbroken on both sides.
template <class Visit>
void for_each_run(const Copy& copy, Interval part, const Visit& visit) {
  for_each_row(copy, part, [&](Index to, Index from, Index, Index length) {
    if (copy.has_rows()) return visit(to, from, length * copy.element_bytes);
    for (Index i = 0; i < length; ++i) {
      visit(to + (i * copy.to_strides[0]), from + (i * copy.from_strides[0]), copy.element_bytes);
    }
  });
}

template <class Visit>
void for_each_run(const Copy& copy, const Visit& visit) {
  for_each_run(copy, {0, copy.elements()}, visit);
}

/// Whether a copy's writes go through the cache.
enum class Stores : std::uint8_t { cached, streaming };

/// Copies the elements `part` of `copy` on this thread, and ignores its marks. If there are `bits`,
/// as `Queue::pack_marks` writes them, it copies only the elements whose bit is set.
void copy_on_host(const Copy& copy, Interval part, const std::uint32_t* bits, Stores stores);

/// A hash of the elements `part` of the source of `copy`, and of their addresses.
std::uint64_t hash_on_host(const Copy& copy, Interval part);

}  // namespace millrace::detail

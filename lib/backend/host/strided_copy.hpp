// Iterates over, copies and hashes strided arrays on the host.
#pragma once

#include <cstdint>

#include "backend/copy.hpp"

namespace millrace::detail {

/// Calls `row(to_offset, from_offset, position, length)` for each row, or part of one, among the
/// elements `part` of `copy`. Offsets are in bytes. The other two count elements in order.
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

/// Calls `visit(to_offset, from_offset, bytes)` for each row among the elements `part`, or for each
/// element if the rows are not contiguous on both sides.
template <class Visit>
void for_each_contiguous(const Copy& copy, Interval part, const Visit& visit) {
  for_each_row(copy, part, [&](Index to, Index from, Index, Index length) {
    if (copy.has_contiguous_rows()) return visit(to, from, length * copy.element_bytes);
    for (Index i = 0; i < length; ++i) {
      visit(to + (i * copy.to_strides[0]), from + (i * copy.from_strides[0]), copy.element_bytes);
    }
  });
}

template <class Visit>
void for_each_contiguous(const Copy& copy, const Visit& visit) {
  for_each_contiguous(copy, {0, copy.elements()}, visit);
}

/// Whether a copy's writes go through the cache.
enum class Stores : std::uint8_t { cached, streaming };

/// Copies the elements `part` of `copy` on this thread, and ignores its write mask. If `bits` is
/// given, as `Queue::pack_write_mask` writes it, only elements whose bit is set are copied.
void copy_on_host(const Copy& copy, Interval part, const std::uint32_t* bits, Stores stores);

/// A hash of the elements `part` of the source of `copy`, and of their addresses.
std::uint64_t checksum_on_host(const Copy& copy, Interval part);

/// These are for cache-blocked loops on a CPU. Each OpenMP thread takes about the columns that it
/// works on in the kernels, so that they stay in its cache.
void parallel_copy(const StridedArray& to, const StridedArray& from, Index threads);
std::uint64_t parallel_checksum(const StridedArray& array, Index threads);

}  // namespace millrace::detail

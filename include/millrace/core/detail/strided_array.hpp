#pragma once

/// \file
/// The address, extents and strides of an array, and functions on that geometry.

#include <cstddef>
#include <millrace/core/detail/box.hpp>

namespace millrace::detail {

/// An array of any element type. Element (i, j, ...) is `i * strides[0] + j * strides[1] + ...`
/// bytes after `data`.
struct StridedArray {
  std::byte* data = nullptr;
  Index element_bytes = 1;
  int rank = 0;
  Indices extents = {1, 1, 1, 1, 1, 1, 1, 1};
  Indices strides = {};

  bool operator==(const StridedArray&) const = default;

  /// All valid indices.
  [[nodiscard]] Box bounds() const;
  /// The part inside a non-empty `box`, indexed from zero.
  [[nodiscard]] StridedArray section(const Box& box) const;
  /// The total size of the elements, without gaps.
  [[nodiscard]] Index bytes() const;
  /// The addresses from the first byte to past the last, gaps included.
  [[nodiscard]] Interval addresses() const;
  /// The dimensions, from the smallest stride to the largest.
  [[nodiscard]] std::array<int, max_rank> fastest_first() const;
  /// The length in bytes of each contiguous run of elements.
  [[nodiscard]] Index run_bytes() const;
};

/// An array without gaps at `data`, whose dimensions are ordered in memory as those of `model`.
StridedArray dense_like(const StridedArray& model, const Indices& extents, std::byte* data);

/// Which index of an array is contiguous: the same as on the host, the first or the last.
enum class Order : std::uint8_t { as_on_host, left, right };

/// An array without gaps at `data`, with the shape of `model`.
StridedArray dense_in(Order order, const StridedArray& model, std::byte* data);

/// A one-dimensional array whose elements are single bytes.
StridedArray bytes_at(std::byte* data, Index bytes);

/// Returns false only if the arrays share no byte. It recognises interleaved arrays, such as two
/// columns of a matrix, as disjoint.
bool may_overlap(const StridedArray& a, const StridedArray& b);

/// Returns false only if no two elements of `array` share a byte.
bool may_overlap_itself(const StridedArray& array);

}  // namespace millrace::detail

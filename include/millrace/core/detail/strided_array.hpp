#pragma once

#include <cstddef>
#include <millrace/core/detail/box.hpp>

namespace millrace::detail {

/// The one description of an array: element (i, j, ...) is at `data + i * strides[0] + ...` bytes.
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
  /// The bytes of all elements.
  [[nodiscard]] Index bytes() const;
  /// The addresses from the first byte to past the last, gaps included.
  [[nodiscard]] Interval addresses() const;
  /// The dimensions, from the smallest stride to the largest.
  [[nodiscard]] std::array<int, max_rank> fastest_first() const;
  /// The bytes in one unbroken run of elements.
  [[nodiscard]] Index run_bytes() const;
};

/// An array without gaps at `data`, whose dimensions are ordered in memory as those of `model`.
StridedArray dense_like(const StridedArray& model, const Indices& extents, std::byte* data);

/// Which index of an array is the fastest.
enum class Order : std::uint8_t { as_on_host, left, right };

/// An array without gaps at `data`, with the shape of `model`.
StridedArray dense_in(Order order, const StridedArray& model, std::byte* data);

/// An array of single bytes.
StridedArray bytes_at(std::byte* data, Index bytes);

/// False only if no byte belongs to both. Interleaved arrays, such as two columns, are told apart.
bool may_overlap(const StridedArray& a, const StridedArray& b);

/// False only if every index has bytes of its own.
bool may_overlap_itself(const StridedArray& array);

}  // namespace millrace::detail

// Describes a copy between two strided arrays of the same shape.
#pragma once

#include <cstddef>
#include <millrace/core/detail/strided_array.hpp>
#include <vector>

namespace millrace::detail {

/// The dimensions go from the fastest to the slowest, and are merged where the strides allow.
/// Strides are in bytes. Elements "in order" are those with the first dimension varying fastest.
struct Copy {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  /// If set, only elements whose mask byte is not zero are copied. The mask has a byte for each
  /// element of `from`, with the strides of `from` divided by `element_bytes`.
  const std::byte* write_mask = nullptr;
  Index element_bytes = 1;
  int rank = 1;
  Indices extents = {1, 1, 1, 1, 1, 1, 1, 1};
  Indices to_strides = {};
  Indices from_strides = {};

  static Copy between(const StridedArray& to, const StridedArray& from,
                      const std::byte* mask = nullptr);

  /// Like `between`, but in the order of `from`, so that the device does an upload's transposing.
  static Copy in_source_order(const StridedArray& to, const StridedArray& from);

  [[nodiscard]] Index elements() const;
  [[nodiscard]] Index bytes() const { return elements() * element_bytes; }
  /// Whether the first dimension is contiguous on both sides.
  [[nodiscard]] bool has_contiguous_rows() const {
    return to_strides[0] == element_bytes && from_strides[0] == element_bytes;
  }

  /// A copy that gathers the source's elements, in order, into `buffer`. It has no write mask.
  [[nodiscard]] Copy packing(std::byte* buffer) const;
  /// A copy that scatters the elements from `buffer` to the destination. It has no write mask.
  [[nodiscard]] Copy unpacking(const std::byte* buffer) const;

  /// Splits this into copies of at most `most_bytes`, which must be at least one element's size.
  [[nodiscard]] std::vector<Copy> split(Index most_bytes) const;

 private:
  [[nodiscard]] Indices dense_strides() const;
  [[nodiscard]] Copy merged() const;
};

/// A contiguous copy between two addresses.
Copy copy_of_bytes(Index to, Index from, Index bytes);
/// The same in whole words of 8 bytes, which a kernel copies faster.
Copy copy_of_words(void* to, const void* from, Index bytes);

}  // namespace millrace::detail

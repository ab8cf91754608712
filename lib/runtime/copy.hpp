#pragma once

#include <cstddef>
#include <millrace/core/detail/strided_array.hpp>
#include <vector>

namespace millrace::detail {

/// A copy between two arrays of one shape.
///
/// Its dimensions go from the fastest to the slowest, with as many merged as the strides allow.
/// "In order" means with the first dimension fastest.
struct Copy {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  /// If set, only marked elements are copied. It has a byte for each element of `from`, with the
  /// strides of `from` divided by `element_bytes`.
  const std::byte* marks = nullptr;
  Index element_bytes = 1;
  int rank = 1;
  Indices extents = {1, 1, 1, 1, 1, 1, 1, 1};
  Indices to_strides = {};
  Indices from_strides = {};

  static Copy between(const StridedArray& to, const StridedArray& from,
                      const std::byte* marks = nullptr);

  /// The same in the order of `from`, which lets the device do the transposing of an upload.
  static Copy in_source_order(const StridedArray& to, const StridedArray& from);

  [[nodiscard]] Index elements() const;
  [[nodiscard]] Index bytes() const { return elements() * element_bytes; }
  /// Whether the first dimension is unbroken on both sides.
  [[nodiscard]] bool has_rows() const {
    return to_strides[0] == element_bytes && from_strides[0] == element_bytes;
  }

  /// The half of this copy that gathers the elements, in order, into `buffer`, without marks.
  [[nodiscard]] Copy packing(std::byte* buffer) const;
  /// The half that scatters them from there.
  [[nodiscard]] Copy unpacking(const std::byte* buffer) const;

  /// Parts of at most `most_bytes`, which is at least one element.
  [[nodiscard]] std::vector<Copy> split(Index most_bytes) const;

 private:
  [[nodiscard]] Indices dense_strides() const;
  [[nodiscard]] Copy merged() const;
};

}  // namespace millrace::detail

// The union of the bytes of several strided arrays, which may overlap.
#pragma once

#include <millrace/core/detail/strided_array.hpp>
#include <vector>

namespace millrace::detail {

class Coverage {
 public:
  void add(const StridedArray& array) { arrays_.push_back(array); }

  [[nodiscard]] bool empty() const { return arrays_.empty(); }
  [[nodiscard]] const std::vector<StridedArray>& arrays() const { return arrays_; }
  /// It may return true without a common byte, but never returns false if there is one.
  [[nodiscard]] bool overlaps(const StridedArray& array) const;
  /// Whether every byte of `array` is in the union.
  [[nodiscard]] bool contains(const StridedArray& array) const;

 private:
  std::vector<StridedArray> arrays_;
};

}  // namespace millrace::detail

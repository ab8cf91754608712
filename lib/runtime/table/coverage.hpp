#pragma once

#include <millrace/core/detail/strided_array.hpp>
#include <vector>

namespace millrace::detail {

/// The bytes of several arrays, which may overlap.
class Coverage {
 public:
  void add(const StridedArray& array) { arrays_.push_back(array); }

  [[nodiscard]] bool empty() const { return arrays_.empty(); }
  /// False only if it has no byte of `array`.
  [[nodiscard]] bool overlaps(const StridedArray& array) const;
  /// Whether it has every byte of `array`.
  [[nodiscard]] bool contains(const StridedArray& array) const;

 private:
  std::vector<StridedArray> arrays_;
};

}  // namespace millrace::detail

#pragma once

#include <array>
#include <millrace/pipeline/detail/declaration.hpp>

namespace millrace::detail {

/// One dimension of an access: iteration i touches `reach`, moved by `(i / divisor) * stride`.
struct Rule {
  int loop_index = 0;
  /// Zero for a dimension that does not move.
  Index stride = 0;
  Index divisor = 1;
  Interval reach = {0, 1};

  /// What the iterations of a non-empty `range` touch, unclipped.
  [[nodiscard]] Interval over(const Box& range) const;
  [[nodiscard]] bool moves_with(int index) const { return stride != 0 && loop_index == index; }
  [[nodiscard]] bool same_pace(const Rule& other) const {
    return stride == other.stride && divisor == other.divisor;
  }
};

/// A window's access with the defaults filled in for one loop.
struct Pattern {
  StridedArray array;
  std::array<Rule, max_rank> rules;

  Pattern(const Declaration& declaration, int loop_rank);

  /// What the iterations of `range` may touch, clipped to the array.
  [[nodiscard]] Box footprint(const Box& range) const;
};

}  // namespace millrace::detail

// Works out which elements of a window's array a range of loop iterations touches.
#pragma once

#include <array>
#include <memory>
#include <millrace/loops/access.hpp>
#include <millrace/loops/detail/launch/loop.hpp>
#include <vector>

namespace millrace::detail {

/// A table of a user's range function, which bounds what any range of iterations touches.
///
/// The planner assumes that a larger range of iterations never touches less. These bounds have that
/// property for any function, and are tight for a monotonic one.
class RangeBounds {
 public:
  /// Calls `function` once for each of at most `blocks` equal parts of the non-empty `iterations`.
  RangeBounds(const RangeFunction& function, const Interval& iterations, Index blocks);

  [[nodiscard]] Index block_size() const { return block_; }
  /// An interval that contains every index that `iterations` touch.
  [[nodiscard]] Interval over(const Interval& iterations) const;

 private:
  Index first_;
  Index block_;
  /// For each block, the hull of what is touched up to it, and of what is touched from it on.
  std::vector<Interval> so_far_;
  std::vector<Interval> to_come_;
};

/// The access in one dimension: iteration i touches `reach`, shifted by `(i / divisor) * stride`.
struct DimAccess {
  int loop_index = 0;
  /// Zero for a dimension that does not move, or that has `bounds`.
  Index stride = 0;
  Index divisor = 1;
  Interval reach = {0, 1};
  /// The dimension is periodic: an index past either end stands for the one a period away.
  bool wraps = false;
  /// Set for a range function. It then gives what is touched, and `reach` is only the halo.
  std::shared_ptr<const RangeBounds> bounds = nullptr;
  /// How much of `reach` is the halo, at its lower and at its upper end.
  std::array<Index, 2> halo = {};

  /// What the iterations of a non-empty `range` touch, not clipped to the array.
  [[nodiscard]] Interval over(const Box& range) const;
  /// Whether it moves with loop index `index` at a constant speed.
  [[nodiscard]] bool moves_with(int index) const { return stride != 0 && loop_index == index; }
  /// Whether it moves with loop index `index` at all.
  [[nodiscard]] bool follows(int index) const {
    return (stride != 0 || bounds) && loop_index == index;
  }
  [[nodiscard]] bool same_speed(const DimAccess& other) const {
    return stride == other.stride && divisor == other.divisor;
  }
};

/// A window's access in one loop, with the defaults filled in and indices counted from zero.
struct AccessPattern {
  StridedArray array;
  std::array<DimAccess, max_rank> dims;

  /// A range function is sampled in `blocks` blocks of iterations. A periodic dimension `wraps`
  /// only if the iterations take it past an end.
  AccessPattern(const WindowSpec& spec, const Iterations& iterations, Index blocks = 1);

  /// What the iterations of `range` may touch, clipped to the array in dimensions that do not wrap.
  [[nodiscard]] Box footprint(const Box& range) const;

  /// Whether every element of a footprint is touched by one of the iterations.
  [[nodiscard]] bool has_no_gaps() const;

  /// If dimension `d` wraps, makes every iteration touch all of it instead.
  void unwrap(int d);
  /// A copy with `unwrap` applied to every dimension.
  [[nodiscard]] AccessPattern unwrapped() const;
  [[nodiscard]] AccessPattern without_halo() const;
};

/// The number of blocks in which the planner first samples a range function.
inline constexpr Index default_range_blocks = 512;

}  // namespace millrace::detail

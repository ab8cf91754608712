#pragma once

#include <array>
#include <millrace/core/detail/interval.hpp>
#include <vector>

namespace millrace::detail {

/// One value for each dimension.
using Indices = std::array<Index, max_rank>;

/// A product of intervals. Those beyond the rank hold one index, so a box need not know its rank.
struct Box {
  std::array<Interval, max_rank> sides = {
      {{0, 1}, {0, 1}, {0, 1}, {0, 1}, {0, 1}, {0, 1}, {0, 1}, {0, 1}}};

  /// A box with nothing in it.
  static Box none() { return {.sides = {}}; }

  Interval& operator[](int d) { return sides[d]; }
  const Interval& operator[](int d) const { return sides[d]; }
  bool operator==(const Box&) const = default;

  [[nodiscard]] bool empty() const;
  /// The number of points; saturates.
  [[nodiscard]] Index volume() const;
  [[nodiscard]] Indices corner() const;
  [[nodiscard]] Indices extents() const;
};

Box intersection(const Box& a, const Box& b);

/// The smallest box around both.
Box hull(const Box& a, const Box& b);

/// Disjoint, non-empty boxes that cover what is in `a` and not in `b`.
std::vector<Box> difference(Box a, const Box& b);

}  // namespace millrace::detail

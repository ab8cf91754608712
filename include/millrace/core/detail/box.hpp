#pragma once

/// \file
/// A multidimensional range of indices, and set operations on two of them.

#include <array>
#include <millrace/core/detail/interval.hpp>
#include <vector>

namespace millrace::detail {

/// One value for each dimension.
using Indices = std::array<Index, max_rank>;

/// An interval of indices for each dimension. Dimensions beyond the rank have the one index 0, so a
/// box does not need to store its rank.
struct Box {
  std::array<Interval, max_rank> sides = {
      {{0, 1}, {0, 1}, {0, 1}, {0, 1}, {0, 1}, {0, 1}, {0, 1}, {0, 1}}};

  /// An empty box.
  static Box none() { return {.sides = {}}; }

  Interval& operator[](int d) { return sides[d]; }
  const Interval& operator[](int d) const { return sides[d]; }
  bool operator==(const Box&) const = default;

  [[nodiscard]] bool empty() const;
  /// The number of points. It saturates instead of overflowing.
  [[nodiscard]] Index volume() const;
  /// The lowest index in each dimension.
  [[nodiscard]] Indices corner() const;
  [[nodiscard]] Indices extents() const;
};

Box intersection(const Box& a, const Box& b);

/// The smallest box that contains both `a` and `b`.
Box hull(const Box& a, const Box& b);

}  // namespace millrace::detail

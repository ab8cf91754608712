// Random access patterns for property tests, with a model of them that does not use the library.
#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <millrace/loops/access.hpp>
#include <numeric>

#include "support/random.hpp"

namespace millrace::test {

using Point = Kokkos::Array<Index, 3>;

/// One dimension of an access.
struct Axis {
  /// Negative for the fixed range from `offset` up to `offset + stride`.
  int loop_index = -1;
  int stride = 1;
  int offset = 0;
  int divisor = 1;
  int below = 0;
  int above = 0;
  int extent = 1;

  /// The first element that an iteration owns.
  [[nodiscard]] KOKKOS_FUNCTION Index start(const Point& iteration) const {
    if (loop_index < 0) return offset;
    Index block = iteration[loop_index];
    while (block % divisor != 0) --block;
    return (block / divisor * stride) + offset;
  }
};

/// An access to an array of rank 3.
struct AccessModel {
  Kokkos::Array<Axis, 3> axes = {};

  /// Calls `visit(i, j, k)` for the elements that an iteration may touch. With a `shift`, only for
  /// those that it owns, moved to the lower (-1) or upper (1) end of its halo, or not at all (0).
  template <class Visit>
  KOKKOS_FUNCTION void each(const Point& iteration, const Visit& visit,
                            const int* shift = nullptr) const {
    Point first;
    Point end;
    for (int d = 0; d < 3; ++d) {
      const Axis& axis = axes[d];
      const int down = shift == nullptr || *shift < 0 ? axis.below : 0;
      const int up = shift == nullptr || *shift > 0 ? axis.above : 0;
      const Index start = axis.start(iteration);
      first[d] = Kokkos::max<Index>(0, start - down + (shift != nullptr ? up : 0));
      end[d] = Kokkos::min<Index>(
          axis.extent, start + Kokkos::abs(axis.stride) + up - (shift != nullptr ? down : 0));
    }
    for (Index i = first[0]; i < end[0]; ++i) {
      for (Index j = first[1]; j < end[1]; ++j) {
        for (Index k = first[2]; k < end[2]; ++k) visit(i, j, k);
      }
    }
  }

  [[nodiscard]] Access access() const {
    Access result;
    std::vector<Halo> halos;
    for (int d = 0; d < 3; ++d) {
      const Axis& axis = axes[d];
      halos.emplace_back(axis.below, axis.above);
      result.dims.push_back(
          axis.loop_index < 0 ? fixed(axis.offset, axis.offset + axis.stride)
                              : follow(axis.loop_index, {axis.stride, axis.offset, axis.divisor}));
    }
    result.halo = halos;
    return result;
  }
};

/// The iterations of a loop of rank 1 to 3.
struct IterationSpace {
  int rank = 1;
  Point lower = {0, 0, 0};
  Point upper = {1, 1, 1};

  static IterationSpace random(Random& random, int rank) {
    IterationSpace space{.rank = rank};
    for (int d = 0; d < rank; ++d) {
      space.lower[d] = random.between(-3, 4);
      space.upper[d] = space.lower[d] + random.between(1, rank == 1 ? 60 : 20 - (4 * rank));
    }
    return space;
  }
};

/// An access whose array is about as large as what the loop touches, so that it is sometimes
/// clipped. If `exclusive`, no two iterations own the same element.
inline AccessModel random_reach(Random& random, const IterationSpace& space, bool exclusive) {
  std::array indices{0, 1, 2};
  if (random.one_in(2)) random.shuffle(indices.begin(), indices.end());
  AccessModel reach;
  for (int d = 0; d < 3; ++d) {
    Axis& axis = reach.axes[d];
    const auto small = [&](int least, int most) {
      return static_cast<int>(random.between(least, most));
    };
    const int index = !exclusive && random.one_in(5) ? small(0, 2) : indices[d];
    if (index >= space.rank) {
      axis = {.stride = small(1, 3), .offset = small(0, 1), .extent = small(1, 4)};
      continue;
    }
    axis = {.loop_index = index,
            .stride = random.pick({1, 1, 1, 1, 2, 3, -1, -2}),
            .divisor = exclusive ? 1 : random.pick({1, 1, 1, 2, 3}),
            .below = random.pick({0, 0, 1, 3}),
            .above = random.pick({0, 0, 1, 2})};
    const Index last = space.upper[index] - 1;
    const Index from_first = axis.start(space.lower);
    const Index from_last = axis.start({last, last, last});
    axis.offset = small(-2, 3) - static_cast<int>(std::min(from_first, from_last));
    axis.extent = std::max(1, static_cast<int>(std::abs(from_last - from_first)) + small(0, 7));
  }
  return reach;
}

/// Another access to an array of the same extents.
inline AccessModel related_reach(Random& random, const IterationSpace& space,
                                 const AccessModel& first) {
  AccessModel reach = random.one_in(4) ? random_reach(random, space, false) : first;
  for (int d = 0; d < 3; ++d) {
    Axis& axis = reach.axes[d];
    axis.extent = first.axes[d].extent;
    if (axis.loop_index >= 0) axis.offset += static_cast<int>(random.between(-3, 3));
  }
  return reach;
}

}  // namespace millrace::test

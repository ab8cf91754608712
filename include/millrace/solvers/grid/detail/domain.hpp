#pragma once

/// \file
/// A grid as kernels see it: its axes, borders, values and tiles.
///
/// Whatever its rank and layout, a grid has the axes z, y and x, from the slowest in memory to the
/// fastest. At rank 2 the extent of y is 1, and at rank 1 that of z is 1 too.

#include <millrace/core/detail/interval.hpp>
#include <millrace/solvers/grid/options.hpp>

namespace millrace::detail::grid {

/// One value for each axis. `std::array` cannot be used in device code.
template <class T>
struct PerAxis {
  T z;
  T y;
  T x;

  MILLRACE_HOST_DEVICE constexpr T& operator[](int axis) {
    return axis == 0 ? z : (axis == 1 ? y : x);  // NOLINT(*-nested-conditional-operator)
  }
  MILLRACE_HOST_DEVICE constexpr const T& operator[](int axis) const {
    return axis == 0 ? z : (axis == 1 ? y : x);  // NOLINT(*-nested-conditional-operator)
  }
};

/// The axis of a field's dimension `d`. `left` says that the field's first index is the fastest.
MILLRACE_HOST_DEVICE constexpr int axis_of(int d, int rank, bool left) {
  const int from_fastest = left ? d : rank - 1 - d;
  return rank == 2 && from_fastest == 1 ? 0 : 2 - from_fastest;
}

using Box3D = PerAxis<IntInterval>;

MILLRACE_HOST_DEVICE Index cells_in(const Box3D& box) {
  return Index{box.z.size()} * box.y.size() * box.x.size();
}

MILLRACE_HOST_DEVICE Box3D intersection(const Box3D& a, const Box3D& b) {
  return {a.z.within(b.z), a.y.within(b.y), a.x.within(b.x)};
}

struct Axis {
  /// The index past the last cell.
  int extent = 1;
  /// The stencil's radius, or 0 along an axis that the field does not have.
  int radius = 0;
  Border low = Border::fixed;
  Border high = Border::fixed;
  /// The index of the first cell. It need not be 0 in a slab, which keeps the indices of the whole
  /// grid and has a fixed border where it was cut out.
  int first = 0;

  [[nodiscard]] MILLRACE_HOST_DEVICE IntInterval all() const { return {first, extent}; }
  [[nodiscard]] MILLRACE_HOST_DEVICE IntInterval unknowns() const { return all().grown(-radius); }
  [[nodiscard]] MILLRACE_HOST_DEVICE bool wraps() const { return low == Border::periodic; }
  [[nodiscard]] MILLRACE_HOST_DEVICE bool reflects() const {
    return low == Border::reflecting || high == Border::reflecting;
  }
  /// How many of the two ends are fixed borders.
  [[nodiscard]] int fixed_ends() const {
    return radius == 0 ? 0 : (low == Border::fixed ? 1 : 0) + (high == Border::fixed ? 1 : 0);
  }

  /// The unknowns that have no neighbour in a periodic or reflecting border.
  [[nodiscard]] MILLRACE_HOST_DEVICE IntInterval interior() const {
    return {first + (low == Border::fixed ? radius : 2 * radius),
            extent - (high == Border::fixed ? radius : 2 * radius)};
  }

  /// The cells that a tile updates: its `own`, and `overlap` more on each side. Along a periodic
  /// axis they continue past the ends.
  [[nodiscard]] MILLRACE_HOST_DEVICE IntInterval updated(IntInterval own, int overlap) const {
    return wraps() ? own.grown(overlap) : own.grown(overlap).within(unknowns());
  }

  /// The index that holds the value of cell `i`, after periodic and reflecting borders are applied.
  [[nodiscard]] MILLRACE_HOST_DEVICE int source(int i) const {
    const auto [begin, end] = unknowns();
    while (true) {
      if (i < begin && low != Border::fixed) {
        i = wraps() ? i + (end - begin) : begin + (begin - 1 - i);
      } else if (i >= end && high != Border::fixed) {
        i = wraps() ? i - (end - begin) : end - 1 - (i - end);
      } else {
        return i;
      }
    }
  }

  bool operator==(const Axis&) const = default;
};

struct Domain : PerAxis<Axis> {
  [[nodiscard]] MILLRACE_HOST_DEVICE Box3D unknowns() const {
    return {z.unknowns(), y.unknowns(), x.unknowns()};
  }
  [[nodiscard]] MILLRACE_HOST_DEVICE Box3D interior() const {
    return {z.interior(), y.interior(), x.interior()};
  }
  /// The cells of `own` that neither read cells outside it, nor are read from there.
  [[nodiscard]] MILLRACE_HOST_DEVICE Box3D interior(const Box3D& own) const {
    return {own.z.grown(-z.radius), own.y.grown(-y.radius), own.x.grown(-x.radius)};
  }
  [[nodiscard]] MILLRACE_HOST_DEVICE bool wraps() const {
    return z.wraps() || y.wraps() || x.wraps();
  }
  [[nodiscard]] MILLRACE_HOST_DEVICE bool reflects() const {
    return z.reflects() || y.reflects() || x.reflects();
  }
  [[nodiscard]] MILLRACE_HOST_DEVICE bool is_fixed() const { return !wraps() && !reflects(); }
  /// Across a period of odd length, two cells of one colour touch, which tiles cannot handle.
  [[nodiscard]] bool has_odd_period() const {
    const auto is_odd = [](const Axis& axis) {
      return axis.wraps() && axis.unknowns().size() % 2 != 0;
    };
    return is_odd(z) || is_odd(y) || is_odd(x);
  }
  [[nodiscard]] MILLRACE_HOST_DEVICE Index cells() const {
    return cells_in({z.all(), y.all(), x.all()});
  }
  [[nodiscard]] Index unknown_count() const { return cells_in(unknowns()); }
  [[nodiscard]] MILLRACE_HOST_DEVICE Index linear_index(Index at_z, Index at_y, Index at_x) const {
    return (((at_z * y.extent) + at_y) * x.extent) + at_x;
  }
};

/// A pointer to a field's values, with strides in elements. The stride along x must be 1, except in
/// `FieldOps`.
struct FieldRef {
  void* data = nullptr;
  PerAxis<Index> strides = {};

  template <class T>
  [[nodiscard]] MILLRACE_HOST_DEVICE T* row(int z, int y) const {
    return static_cast<T*>(data) + (z * strides.z) + (y * strides.y);
  }
};

/// A division of a box of unknowns into tiles, which are numbered with x running fastest.
struct Tiling {
  PerAxis<int> tile = {1, 1, 1};
  PerAxis<int> count = {1, 1, 1};
  /// How far beyond its own cells a tile computes values that it does not store.
  PerAxis<int> overlap = {};
  /// Where the first tile starts, and the unknowns that the tiles store.
  PerAxis<int> origin = {};
  Box3D region = {};

  [[nodiscard]] MILLRACE_HOST_DEVICE int size() const { return count.z * count.y * count.x; }

  /// The cells of a tile. They may extend past `region`, to which `own` clips them.
  [[nodiscard]] MILLRACE_HOST_DEVICE Box3D cells(int number) const {
    const int z = origin.z + (number / count.x / count.y * tile.z);
    const int y = origin.y + (number / count.x % count.y * tile.y);
    const int x = origin.x + (number % count.x * tile.x);
    return {{z, z + tile.z}, {y, y + tile.y}, {x, x + tile.x}};
  }
  [[nodiscard]] MILLRACE_HOST_DEVICE Box3D own(int number) const {
    return intersection(cells(number), region);
  }
};

MILLRACE_HOST_DEVICE bool is_empty(const Box3D& cells) {
  return cells.z.empty() || cells.y.empty() || cells.x.empty();
}

}  // namespace millrace::detail::grid

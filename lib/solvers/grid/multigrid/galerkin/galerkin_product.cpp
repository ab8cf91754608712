// Derives the interpolation from an operator, and multiplies out the coarse operator Pᵀ A P.
//
// These kernels count a cell's 27 neighbours by their offset along the halved axis, and by one of 9
// *lines* parallel to it. Line 4 is the cell's own.
#include "solvers/grid/multigrid/galerkin/galerkin_grid.hpp"

namespace millrace::detail::grid {
namespace {

constexpr int line_count = 9;
constexpr int own_line = 4;

/// The links of a grid by offset and line. Each pointer is null, or takes the index of the cell.
struct LinksByLine {
  HalfDouble* links[3][line_count] = {};  // NOLINT(modernize-avoid-c-arrays): device code reads it.

  KOKKOS_FORCEINLINE_FUNCTION double operator()(Index cell, int offset, int line) const {
    const HalfDouble* const link = links[offset + 1][line];
    return link != nullptr ? double{link[cell]} : 0;
  }
};

/// The two axes other than `axis`.
KOKKOS_FUNCTION int other_axis(int axis, int which) { return (axis + 1 + which) % 3; }

/// Without `backward`, it lists only the links that a cell stores itself.
LinksByLine links_by_line(const GalerkinGrid& grid, int axis, bool backward) {
  LinksByLine table;
  for (int k = 0; k < grid.matrix.count; ++k) {
    const PerAxis<int>& offset = grid.neighbours[k];
    const int line = (3 * offset[other_axis(axis, 0)]) + offset[other_axis(axis, 1)];
    table.links[1 + offset[axis]][own_line + line] = grid.matrix.links[k];
    if (backward)
      table.links[1 - offset[axis]][own_line - line] =
          grid.matrix.links[k] - grid.matrix.distances[k];
  }
  return table;
}

/// The finer grid, as both kernels see it.
struct FinerGrid {
  Domain domain;
  PerAxis<Index> strides;
  LinksByLine link;
  const HalfDouble* sink;

  /// The cell with the indices `at`, but with index `i` along `axis`. It wraps around a period.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Index cell(const PerAxis<Index>& at, int axis,
                                                       Index i) const {
    const Index wrapped = i > domain[axis].extent - 2 ? 1 : i;
    return offset_at(strides, static_cast<int>(at.z), static_cast<int>(at.y), at.x) +
           ((wrapped - at[axis]) * strides[axis]);
  }
};

/// A fine point gets the value that satisfies its equation if the error is constant across lines.
struct ComputeWeights {
  FinerGrid fine;
  Halving halving;
  PerAxis<Index> coarse_strides;

  KOKKOS_FUNCTION void operator()(int z, int y, Index x) const {
    const PerAxis<Index> at{z, y, x};
    const int axis = halving.axis;
    // The weights are zero already where there is no fine point.
    if (!halving.has_fine_point_after(at[axis])) return;
    const Index cell = fine.cell(at, axis, halving.fine_index[at[axis]] + 1);
    double before = 0;
    double after = 0;
    double beside = 0;
    for (int line = 0; line < line_count; ++line) {
      before += fine.link(cell, -1, line);
      beside += fine.link(cell, 0, line);
      after += fine.link(cell, 1, line);
    }
    double sink = sink_for_weights(at, cell, before + beside + after);
    // Strong links to other lines feed a small sink, which then does not bend the error along this
    // one.
    if (sink < 0.15 * Kokkos::abs(beside)) sink = 0;
    before = Kokkos::abs(before);
    after = Kokkos::abs(after);
    const double total = before + after + sink;
    if (total == 0) return;
    // Without a sink the weights must add up to 1 exactly, so that constants stay solutions.
    const Weight less(Kokkos::min(before, after) / total);
    const Weight more(Kokkos::max(1.0 - less - Weight(sink / total), 0.0));
    const Index place = offset_at(coarse_strides, z, y, x);
    halving.low[place] = before < after ? less : more;
    halving.high[place] = before < after ? more : less;
  }

  /// A fixed border beside the line makes a smooth error small, but does not bend it along the
  /// line. So a cell next to one uses the sink of its inner neighbour, unless its own is a penalty.
  [[nodiscard]] KOKKOS_FUNCTION double sink_for_weights(const PerAxis<Index>& at, Index cell,
                                                        double links) const {
    const double sign = links + fine.sink[cell] < 0 ? -1 : 1;
    const double own = sign * fine.sink[cell];
    if (own <= 0) return 0;
    if (own > 10 * Kokkos::abs(links)) return own;
    for (int which = 0; which < 2; ++which) {
      const int a = other_axis(halving.axis, which);
      const Axis& axis = fine.domain[a];
      if (axis.unknowns().size() == 1) continue;
      if (at[a] == 1 && axis.low == Border::fixed) cell += fine.strides[a];
      if (at[a] == axis.extent - 2 && axis.high == Border::fixed) cell -= fine.strides[a];
    }
    return Kokkos::clamp(sign * fine.sink[cell], 0.0, own);
  }
};

struct MultiplyOperator {
  FinerGrid fine;
  Halving halving;
  PerAxis<Index> coarse_strides;
  /// For each line, the distance to it on the coarse grid.
  Index to_line[line_count];  // NOLINT(modernize-avoid-c-arrays): device code reads it.
  LinksByLine coarse_links;
  HalfDouble* coarse_sink;

  /// The weights with which a fine point takes the coarse points before and after it.
  struct Weights {
    double low;
    double high;
    /// What the weights lack to add up to 1. It is exactly 0 where they were made without a sink.
    [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double deficit() const {
      return (1 - Kokkos::min(low, high)) - Kokkos::max(low, high);
    }
  };

  KOKKOS_FUNCTION void operator()(int z, int y, Index x) const {
    const PerAxis<Index> at{z, y, x};
    const int axis = halving.axis;
    const Index place = offset_at(coarse_strides, z, y, x);
    const Index previous = place - coarse_strides[axis];
    const Index i = halving.fine_index[at[axis]];
    const Index centre = fine.cell(at, axis, i);
    // The three rows of A that this coarse row combines. A missing one has the share 0.
    const Index first = centre - fine.strides[axis];
    const Index last = fine.cell(at, axis, i + 1);
    const Weights own_before{halving.low[previous], halving.high[previous]};
    const Weights own_after{halving.low[place], halving.high[place]};
    const double first_share = own_before.high;
    const double last_share = own_after.low;
    const bool touches_previous = !halving.has_fine_point_after(at[axis] - 1);
    const bool touches_next = !halving.has_fine_point_after(at[axis]);

    double sink = fine.sink[centre] +
                  (first_share * fine.sink[first] * (own_before.low + own_before.high)) +
                  (last_share * fine.sink[last] * (own_after.low + own_after.high));
    double last_diagonal = fine.sink[last];
    double own_forward = 0;
    MILLRACE_UNROLL
    for (int line = 0; line < line_count; ++line) {
      Weights before{halving.low[previous + to_line[line]], halving.high[previous + to_line[line]]};
      Weights after{halving.low[place + to_line[line]], halving.high[place + to_line[line]]};
      if (touches_previous) before = {1, 0};
      if (touches_next) after = {0, 1};
      // The share of a row in the links to each of the five fine cells around the centre.
      double to[5] = {};  // NOLINT(modernize-avoid-c-arrays)
      MILLRACE_UNROLL
      for (int offset = -1; offset <= 1; ++offset) {
        const double of_first = first_share != 0 ? fine.link(first, offset, line) : 0;
        const double of_last = last_share != 0 ? fine.link(last, offset, line) : 0;
        last_diagonal += of_last;
        to[offset + 1] += first_share * of_first;
        to[offset + 2] += fine.link(centre, offset, line);
        to[offset + 3] += last_share * of_last;
        sink -= (first_share * of_first * own_before.deficit()) +
                (last_share * of_last * own_after.deficit());
      }
      sink += (to[1] * before.deficit()) + (to[3] * after.deficit());
      const double backward = to[0] + (to[1] * before.low);
      const double level = (to[1] * before.high) + to[2] + (to[3] * after.low);
      const double forward = (to[3] * after.high) + to[4];
      if (line == own_line) {
        own_forward = forward;
      } else if (halving.coarse_count == 1) {
        store(place, 0, line, backward + level + forward);
      } else {
        store(place, -1, line, backward);
        store(place, 0, line, level);
        store(place, 1, line, forward);
      }
    }
    // The diagonal of the fine point between two coarse points couples them too.
    store(place, 1, own_line, own_forward - (last_share * last_diagonal * own_after.high));
    coarse_sink[place] = sink;
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(Index place, int offset, int line, double link) const {
    if (HalfDouble* const array = coarse_links.links[offset + 1][line]; array != nullptr)
      array[place] = link;
  }
};

}  // namespace

void coarsen_operator(const HostOrDevice& where, const GalerkinGrid& fine,
                      const GalerkinGrid& coarse) {
  const Halving& halving = coarse.halving;
  const int axis = halving.axis;
  const PerAxis<Index>& strides = coarse.matrix.strides;
  const FinerGrid finer{fine.domain, fine.matrix.strides, links_by_line(fine, axis, true),
                        fine.matrix.sink};
  Box3D with_first = coarse.domain.unknowns();
  with_first[axis].begin = 0;
  for_cells(where, "millrace::weights", with_first, ComputeWeights{finer, halving, strides});
  coarse.wrap(where, halving.low, axis);
  coarse.wrap(where, halving.high, axis);

  MultiplyOperator multiply{
      finer, halving, strides, {}, links_by_line(coarse, axis, false), coarse.matrix.sink};
  for (int line = 0; line < line_count; ++line) {
    const auto distance = [&](int which, int offset) {
      const int a = other_axis(axis, which);
      return offset * coarse.domain[a].radius * strides[a];
    };
    multiply.to_line[line] = distance(0, (line / 3) - 1) + distance(1, (line % 3) - 1);
  }
  for_cells(where, "millrace::galerkin", coarse.domain.unknowns(), multiply);
  for (int k = 0; k < coarse.matrix.count; ++k) coarse.wrap(where, coarse.matrix.links[k]);
}

}  // namespace millrace::detail::grid

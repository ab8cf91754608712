// Lays out a grid with a stored operator, and computes the operator of the finest one.
#include "solvers/grid/multigrid/galerkin/galerkin_grid.hpp"

#include <cmath>
#include <millrace/solvers/detail/magnitudes.hpp>

namespace millrace::detail::grid {
namespace {

/// Whether a cell has a link at this offset. The operator is a star along the axes that were never
/// halved, and has no links along an axis with one unknown.
bool has_link(const Domain& domain, PerAxis<bool> halved, PerAxis<int> offset) {
  int star_axes = 0;
  for (int a = 0; a < 3; ++a) {
    if (offset[a] == 0) continue;
    if (domain[a].unknowns().size() == 1) return false;
    star_axes += halved[a] ? 0 : 1;
  }
  return star_axes <= 1;
}

struct LoadOperator {
  Domain domain;
  PerAxis<double> scale;
  Coefficients terms;
  PerAxis<Index> strides;
  /// It is null along an axis without links.
  PerAxis<HalfDouble*> links;
  HalfDouble* sinks;

  /// The maxima say whether a value changed and whether there is a sink. Then come the largest
  /// conductivity on a face, the inverse of the least, and the largest negated sink.
  KOKKOS_FORCEINLINE_FUNCTION Totals<0, 5> operator()(int z, int y, Index x) const {
    const Index cell = offset_at(strides, z, y, x);
    const PerAxis<Index> at{z, y, x};
    const double own = terms.a(z, y, x);
    double sink = terms.c(z, y, x);
    // The stores come last, as a GPU would otherwise wait for one load after another.
    PerAxis<double> link = {};
    PerAxis<bool> differs = {};
    double largest = 0;
    double least = HUGE_VAL;
    MILLRACE_UNROLL
    for (int a = 0; a < 3; ++a) {
      const Axis& axis = domain[a];
      if (axis.radius == 0) continue;
      const auto face = [&](int by) {
        return (own +
                terms.a(z + (a == 0 ? by : 0), y + (a == 1 ? by : 0), x + (a == 2 ? by : 0))) /
               2;
      };
      const bool is_last = at[a] == axis.extent - 2;
      const double ahead = face(is_last && axis.wraps() ? 3 - axis.extent : 1);
      if (at[a] == 1 && axis.low == Border::fixed) sink += scale[a] * face(-1);
      if (is_last && axis.high == Border::fixed) sink += scale[a] * ahead;
      if (links[a] == nullptr || (is_last && !axis.wraps())) continue;
      link[a] = scale[a] * ahead;
      differs[a] = links[a][cell] != HalfDouble(link[a]);
      largest = Kokkos::max(largest, abs_or_inf(ahead));
      least = Kokkos::min(least, Kokkos::abs(ahead));
    }
    const bool sink_differs = sinks[cell] != HalfDouble(sink);
    if (sink_differs) sinks[cell] = sink;
    MILLRACE_UNROLL
    for (int a = 0; a < 3; ++a) {
      if (differs[a]) links[a][cell] = link[a];
    }
    const bool has_changed = sink_differs || differs.z || differs.y || differs.x;
    return {{has_changed ? 1.0 : 0.0, abs_or_inf(sink), largest, 1 / least, -sink}};
  }
};

template <int Count>
struct WeighRows {
  LinksByAxis rows;
  HalfDouble* inverse;

  KOKKOS_FORCEINLINE_FUNCTION Totals<3> operator()(int z, int y, Index x) const {
    const Index cell = offset_at(rows.matrix.strides, z, y, x);
    const auto [diagonal, magnitudes, along] = rows.sums<Count>(cell);
    const double row = diagonal + Kokkos::copysign(magnitudes, diagonal);
    inverse[cell] = (row != 0 ? 1 : 0) / (row != 0 ? row : 1);
    const double share =
        1 / Kokkos::sqrt(along.z + along.y + along.x + Kokkos::Experimental::norm_min_v<double>);
    return {{share * along.z, share * along.y, share * along.x}};
  }
};

}  // namespace

GalerkinGrid::GalerkinGrid(const Domain& shape, PerAxis<bool> halved, Arena& arena)
    : domain(shape),
      halved_axes(halved),
      matrix{dense_strides(shape), arena.take<HalfDouble>(shape.cells())},
      inverse(arena.take<HalfDouble>(shape.cells())),
      rhs(arena.take<double>(shape.cells())),
      correction(arena.take<double>(shape.cells())),
      spare(arena.take<double>(shape.cells())) {
  // Of the 27 cells of a cube, these follow the middle one in memory.
  for (int number = 14; number < 27; ++number) {
    const PerAxis<int> offset{(number / 9) - 1, (number / 3 % 3) - 1, (number % 3) - 1};
    if (!has_link(shape, halved, offset)) continue;
    neighbours.at(matrix.count) = offset;
    matrix.links[matrix.count] = arena.take<HalfDouble>(shape.cells());
    matrix.distances[matrix.count++] = offset_at(matrix.strides, offset.z, offset.y, offset.x);
  }
}

GalerkinGrid GalerkinGrid::coarser(int axis, int count, Arena& arena) const {
  PerAxis<bool> halved = halved_axes;
  halved[axis] = true;
  GalerkinGrid coarse(resized(domain, axis, count), halved, arena);
  coarse.halving = {.axis = axis,
                    .coarse_count = count,
                    .fine_index = arena.take<int>(count + 2),
                    .half_steps = arena.take<int>(domain[axis].extent),
                    .low = arena.take<Weight>(coarse.domain.cells()),
                    .high = arena.take<Weight>(coarse.domain.cells())};
  return coarse;
}

OperatorSurvey load_operator(const HostOrDevice& where, const FineGrid& fine,
                             const Coefficients& coefficients, const GalerkinGrid& grid) {
  LoadOperator load{grid.domain,         fine.scale, coefficients,
                    grid.matrix.strides, {},         grid.matrix.sink};
  for (int k = 0; k < grid.matrix.count; ++k) {
    for (int a = 0; a < 3; ++a) {
      if (grid.neighbours[k][a] != 0) load.links[a] = grid.matrix.links[k];
    }
  }
  const auto [found] = reduce_cells(where, "millrace::load_operator", grid.domain.unknowns(), load);
  for (int k = 0; k < grid.matrix.count; ++k) grid.wrap(where, grid.matrix.links[k]);
  return {found[0] != 0, std::isfinite(found[1] + found[2]), found[1] != 0, found[4] > 0,
          found[2] * found[3]};
}

LinksByAxis links_by_axis(const GalerkinGrid& grid) {
  LinksByAxis rows{grid.matrix, {}};
  for (int k = 0; k < grid.matrix.count; ++k) {
    for (int a = 0; a < 3; ++a) rows.crosses[k][a] = grid.neighbours[k][a] != 0 ? 1 : 0;
  }
  return rows;
}

PerAxis<double> weigh_rows(const HostOrDevice& where, const GalerkinGrid& grid) {
  const auto [shares] = with_link_count(grid.matrix.count, [&](auto count) {
    const WeighRows<decltype(count)::value> weigh{links_by_axis(grid), grid.inverse};
    return reduce_cells(where, "millrace::weigh_rows", grid.domain.unknowns(), weigh);
  });
  return {shares[0], shares[1], shares[2]};
}

}  // namespace millrace::detail::grid

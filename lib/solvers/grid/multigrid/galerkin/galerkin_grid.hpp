// One grid of the hierarchy for coefficients that vary, and the steps that set it up.
//
// Each grid halves one axis of the one before. A *coarse point* lies on both. A *fine point* lies
// between two coarse points, and is interpolated with weights that come from the operator.
#pragma once

#include <millrace/solvers/grid/detail/field_ops.hpp>
#include <span>

#include "solvers/grid/multigrid/arena.hpp"
#include "solvers/grid/multigrid/cell_loops.hpp"
#include "solvers/grid/multigrid/hierarchy.hpp"

namespace millrace::detail::grid {

/// An entry of an operator, as the upper half of a double. It has that type's range, and six
/// digits, which suffice for a correction. The operators make up most of a cycle's memory traffic.
class HalfDouble {
 public:
  HalfDouble() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  KOKKOS_FORCEINLINE_FUNCTION HalfDouble(double value)
      : bits_(static_cast<std::uint32_t>((Kokkos::bit_cast<std::uint64_t>(value) + (1U << 31U)) >>
                                         32U)) {}
  KOKKOS_FORCEINLINE_FUNCTION operator double() const {
    return Kokkos::bit_cast<double>(std::uint64_t{bits_} << 32U);
  }
  // NOLINTEND(google-explicit-constructor)

 private:
  std::uint32_t bits_;
};

/// A symmetric operator: (A u) = sink u + the sum over neighbours of link (u - neighbour).
///
/// A cell stores its links to the neighbours that follow it in memory. A link to a fixed border is
/// part of the sink. In this form a row's sum is exact, so that the rounding of large links cannot
/// hide the small ones that determine the level of a well-conducting island.
struct LinkOperator {
  static constexpr int most_links = 13;

  PerAxis<Index> strides = {};
  HalfDouble* sink = nullptr;
  int count = 0;
  // NOLINTBEGIN(modernize-avoid-c-arrays): device code reads them.
  HalfDouble* links[most_links] = {};
  /// The distance in memory from a cell to each of those neighbours.
  Index distances[most_links] = {};
  // NOLINTEND(modernize-avoid-c-arrays)

  /// `beside(k, by)` is the value at the other end of link k, ahead for 1 and behind for -1. The
  /// loop is unrolled if `Count` is `count`.
  template <int Count, class Beside>
  KOKKOS_FORCEINLINE_FUNCTION double apply_to(Index cell, double own, const Beside& beside) const {
    double sum = sink[cell] * own;
    const int used = Count < 0 ? count : Count;
    MILLRACE_UNROLL
    for (int k = 0; k < used; ++k) {
      sum += (links[k][cell] * (own - beside(k, 1))) +
             (links[k][cell - distances[k]] * (own - beside(k, -1)));
    }
    return sum;
  }
  template <int Count = -1>
  KOKKOS_FORCEINLINE_FUNCTION double apply(const double* u, Index cell) const {
    return apply_to<Count>(cell, u[cell],
                           [&](int k, int by) { return u[cell + (by * distances[k])]; });
  }
};

/// Calls `use` with `count` as an integral constant. Stars have 0 to 3 links. One halved axis
/// makes them 4 in 2D and 7 in 3D, and a second one 13. `Most` bounds `count`.
template <int Most = LinkOperator::most_links, class Use>
decltype(auto) with_link_count(int count, const Use& use) {
  if constexpr (Most > 3) {
    if (count == 13) return use(std::integral_constant<int, 13>());
    if (count == 7) return use(std::integral_constant<int, 7>());
    if (count == 4) return use(std::integral_constant<int, 4>());
  }
  if (count == 3) return use(std::integral_constant<int, 3>());
  if (count == 2) return use(std::integral_constant<int, 2>());
  return use(std::integral_constant<int, -1>());
}

/// A weight of the interpolation, from 0 to 1. It is a fixed-point number, so that two weights can
/// add up to 1 exactly.
class Weight {
 public:
  Weight() = default;
  /// A NaN, which only coefficients that are not finite can give, becomes 1.
  KOKKOS_FORCEINLINE_FUNCTION explicit Weight(double value)
      : units_(static_cast<int>(Kokkos::round(Kokkos::fmin(value, 1.0) * one))) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  KOKKOS_FORCEINLINE_FUNCTION operator double() const { return units_ * (1 / one); }

 private:
  static constexpr double one = 1U << 30U;
  int units_;
};

struct WeightPair {
  Weight low;
  Weight high;
};

/// A fine point's value, from the coarse points before and after it.
KOKKOS_FORCEINLINE_FUNCTION double interpolated(double before, double after, WeightPair weights) {
  return (weights.low * before) + (weights.high * after);
}
/// A coarse point's sum of residuals. `weights` come from `Halving::around`.
KOKKOS_FORCEINLINE_FUNCTION double restricted(double before, double own, double after,
                                              WeightPair weights) {
  return own + (weights.low * after) + (weights.high * before);
}

/// How a grid arises from the finer one. Two coarse points touch, or have one fine point between
/// them.
struct Halving {
  int axis = 0;
  int coarse_count = 0;
  /// For each coarse index along the axis, those of ghost cells included, the finer grid's index.
  int* fine_index = nullptr;
  /// For each index of the finer grid, 2 I at the coarse point I, and 2 I + 1 at a fine point after
  /// it.
  int* half_steps = nullptr;
  /// In the shape of the coarse grid: the weights of cells I and I + 1 in the fine point between
  /// them, or zeros if there is none.
  Weight* low = nullptr;
  Weight* high = nullptr;

  /// In these, `step` is the coarse grid's stride along the axis. This is the value of the fine
  /// point after the cell `place`.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double interpolated(const double* coarse, Index place,
                                                                Index step) const {
    return grid::interpolated(coarse[place], coarse[place + step], {low[place], high[place]});
  }
  /// The weights of the cell `place` in the fine points after and before it.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION WeightPair around(Index place, Index step) const {
    return {low[place], high[place - step]};
  }
  [[nodiscard]] KOKKOS_FUNCTION bool has_fine_point_after(Index coarse) const {
    return fine_index[coarse + 1] - fine_index[coarse] == 2;
  }
};

/// `FillGhosts` as the body of a loop over `numbers`.
template <class T>
struct WrapGhosts {
  static constexpr int row = 64;
  FillGhosts<T> fill;
  Index count = fill.count(0) + fill.count(1) + fill.count(2);

  [[nodiscard]] Box3D numbers() const {
    return {{0, static_cast<int>(ceil_div(count, row))}, {0, 1}, {0, row}};
  }
  KOKKOS_FUNCTION void operator()(int z, int /*y*/, Index x) const {
    if (const Index number = (Index{z} * row) + x; number < count) fill(number);
  }
};

struct GalerkinGrid {
  /// Takes the arrays from `arena`. They must be zeroed before use. `halved` says which axes any
  /// finer grid has halved.
  GalerkinGrid(const Domain& shape, PerAxis<bool> halved, Arena& arena);
  /// The same for the grid that keeps `count` planes along `axis`.
  [[nodiscard]] GalerkinGrid coarser(int axis, int count, Arena& arena) const;

  /// Copies the ghost cells of periodic axes, except along the axis `skipped`. The others stay 0.
  template <class T>
  [[nodiscard]] WrapGhosts<T> wrapping(T* array, int skipped = -1) const {
    Domain periodic = domain;
    for (int a = 0; a < 3; ++a) {
      if (a == skipped || !domain[a].wraps()) periodic[a].low = periodic[a].high = Border::fixed;
    }
    return {{periodic, {array, matrix.strides}, {array, matrix.strides}}};
  }
  /// Runs that loop.
  template <class T>
  void wrap(const HostOrDevice& where, T* array, int skipped = -1) const {
    const WrapGhosts<T> body = wrapping(array, skipped);
    if (body.fill.domain.wraps()) for_cells(where, "millrace::wrap", body.numbers(), body);
  }

  Domain domain;
  PerAxis<bool> halved_axes;
  /// The offset to the neighbour of each link.
  std::array<PerAxis<int>, LinkOperator::most_links> neighbours = {};
  LinkOperator matrix;
  /// It is unused on the finest grid.
  Halving halving;
  /// One over the sum of the magnitudes in each row, with the sign of the diagonal.
  HalfDouble* inverse;
  double* rhs;
  double* correction;
  double* spare;
};

/// Adds up the rows of an operator.
struct LinksByAxis {
  struct Sums {
    double diagonal;
    /// The magnitudes of all links, and for each axis that of the sum of those that cross it.
    double magnitudes;
    PerAxis<double> along;
  };

  LinkOperator matrix;
  /// For each link, 1 along the axes on which its neighbour is offset.
  PerAxis<float> crosses[LinkOperator::most_links];  // NOLINT(modernize-avoid-c-arrays)

  template <int Count = -1>
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Sums sums(Index cell) const {
    double diagonal = matrix.sink[cell];
    double magnitudes = 0;
    PerAxis<double> along = {};
    const int used = Count < 0 ? matrix.count : Count;
    MILLRACE_UNROLL
    for (int k = 0; k < used; ++k) {
      const double ahead = matrix.links[k][cell];
      const double behind = matrix.links[k][cell - matrix.distances[k]];
      diagonal += ahead + behind;
      magnitudes += Kokkos::abs(ahead) + Kokkos::abs(behind);
      along.z += crosses[k].z * (ahead + behind);
      along.y += crosses[k].y * (ahead + behind);
      along.x += crosses[k].x * (ahead + behind);
    }
    return {
        diagonal, magnitudes, {Kokkos::abs(along.z), Kokkos::abs(along.y), Kokkos::abs(along.x)}};
  }
};

LinksByAxis links_by_axis(const GalerkinGrid& grid);

/// What `load_operator` has found.
struct OperatorSurvey {
  bool has_changed = false;
  bool is_finite = true;
  bool has_sink = false;
  bool has_negative_sink = false;
  /// The ratio of the largest conductivity on a face to the least.
  double contrast = 1;
};

/// Computes the operator of the finest grid.
OperatorSurvey load_operator(const HostOrDevice& where, const FineGrid& fine,
                             const Coefficients& coefficients, const GalerkinGrid& grid);

/// Computes `grid.inverse`. Returns for each axis its share of a cell's links, summed over the
/// cells. A cell counts with the square root of its links: those that conduct well matter more, but
/// a few of them must not outvote the rest.
PerAxis<double> weigh_rows(const HostOrDevice& where, const GalerkinGrid& grid);

/// Computes the weights P of `coarse.halving`, and then the operator Pᵀ A P.
void coarsen_operator(const HostOrDevice& where, const GalerkinGrid& fine,
                      const GalerkinGrid& coarse);

}  // namespace millrace::detail::grid

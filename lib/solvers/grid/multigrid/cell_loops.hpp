// Loops and reductions over a box of cells, for the kernels of multigrid.
//
// A body takes (z, y, x), and its calls must be independent. A sum's rounding does not depend on
// the number of threads.
#pragma once

#include <limits>
#include <millrace/solvers/grid/detail/host/kernels.hpp>
#include <vector>

#include "core/arithmetic.hpp"
#include "solvers/grid/multigrid/hierarchy.hpp"
#include "solvers/host_or_device.hpp"

namespace millrace::detail::grid {

inline HostOrDevice multigrid_space(const ExecutorContext& context) {
  return {context, {levels_label, "multigrid", levels_purpose}};
}

/// The terms or the result of a reduction: `Sums` sums, and then `Maxima` maxima, which start at 0.
template <int Sums, int Maxima = 0>
struct Totals {
  static constexpr int size = Sums + Maxima;
  double values[size] = {};  // NOLINT(modernize-avoid-c-arrays): device code reads it.

  KOKKOS_FORCEINLINE_FUNCTION static double join(int k, double total, double term) {
    if (k < Sums) return total + term;
    return term > total ? term : total;
  }
  KOKKOS_FUNCTION void operator+=(const Totals& other) {
    for (int k = 0; k < size; ++k) values[k] = join(k, values[k], other.values[k]);
  }
};

/// One cell's terms of `Hierarchy::Products`.
KOKKOS_FORCEINLINE_FUNCTION Totals<4> product_terms(double z, double p, double r, double az) {
  return {{z * r, p * r, z * az, p * az}};
}

/// The position of a cell in an array.
KOKKOS_FORCEINLINE_FUNCTION Index offset_at(const PerAxis<Index>& strides, int z, int y, Index x) {
  return (z * strides.z) + (y * strides.y) + x;
}

/// The cell with the given `number` in a box, where x runs fastest.
KOKKOS_FORCEINLINE_FUNCTION PerAxis<int> cell_in(const Box3D& box, Index number) {
  // A GPU divides 32-bit numbers several times faster.
  const bool is_short = number <= Index{UINT32_MAX};
  const auto width = static_cast<std::uint32_t>(box.x.size());
  const auto height = static_cast<std::uint32_t>(box.y.size());
  const std::uint32_t row = is_short ? static_cast<std::uint32_t>(number) / width
                                     : static_cast<std::uint32_t>(number / width);
  return {box.z.begin + static_cast<int>(row / height),
          box.y.begin + static_cast<int>(row % height),
          box.x.begin + static_cast<int>(number - (Index{row} * width))};
}

/// Gives each cell a thread of a GPU.
template <class Body>
struct CellByNumber {
  Box3D box;
  Body body;

  KOKKOS_FORCEINLINE_FUNCTION auto operator()(Index number) const {
    const PerAxis<int> cell = cell_in(box, number);
    return body(cell.z, cell.y, Index{cell.x});
  }
};

/// The same, for a loop that has no result.
template <class Body>
struct VisitCell {
  CellByNumber<Body> cells;
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index number) const { cells(number); }
};

/// The same for a reduction. A range policy would give each block a long stretch of the cells, and
/// so many streams slow the memory down. These teams move through the arrays together.
template <class Result, class Body>
struct SumCells {
  using value_type = Result;
  static constexpr int threads = 256;
  CellByNumber<Body> cells;
  Index count = cells_in(cells.box);

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, Result& sum) const {
    for (Index number = (team.league_rank() * threads) + team.team_rank(); number < count;
         number += team.league_size() * threads)
      sum += cells(number);
  }
};

/// Gives a team of a GPU a compact tile, for a body that reads a whole box around each cell. The
/// team then finds most of those values in its own cache.
template <class Body>
struct VisitTile {
  static constexpr int threads = 512;
  Box3D box;
  Body body;
  /// The sides of a tile are these powers of two.
  int y_bits = box.y.size() > 2 ? 2 : 0;
  int z_bits = box.z.size() > 2 ? 2 : 0;
  int x_bits = 9 - y_bits - z_bits;
  Box3D tiles = {parts(box.z, z_bits), parts(box.y, y_bits), parts(box.x, x_bits)};

  static IntInterval parts(IntInterval cells, int bits) {
    return {0, static_cast<int>(ceil_div(cells.size(), 1 << bits))};
  }
  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const PerAxis<int> tile = cell_in(tiles, team.league_rank());
    const int row = team.team_rank() >> x_bits;
    const int z = box.z.begin + (tile.z << z_bits) + (row >> y_bits);
    const int y = box.y.begin + (tile.y << y_bits) + (row & ((1 << y_bits) - 1));
    const int x = box.x.begin + (tile.x << x_bits) + team.team_rank() - (row << x_bits);
    if (z < box.z.end && y < box.y.end && x < box.x.end) body(z, y, x);
  }
};

/// A body that stores one value in each cell of an array. No cell's value may depend on another
/// cell of that array. A thread of a GPU takes `Depth` cells along z, and computes all before it
/// stores one. That keeps enough loads in flight where the values are only floats.
template <class T, class Value, int Depth>
struct StoreValue {
  static constexpr int depth = Depth;
  T* out;
  PerAxis<Index> strides;
  Value value;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(int z, int y, Index x) const {
    out[offset_at(strides, z, y, x)] = value(z, y, x);
  }
};

/// Gives each `depth` cells of a `StoreValue` a thread of a GPU.
template <class Body>
struct StoreColumn {
  Box3D columns;
  IntInterval zs;
  Body body;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index number) const {
    const PerAxis<int> at = cell_in(columns, number);
    const int first = zs.begin + (at.z * Body::depth);
    if (first + Body::depth > zs.end) {
      MILLRACE_NO_UNROLL
      for (int z = first; z < zs.end; ++z) body(z, at.y, at.x);
      return;
    }
    decltype(body.value(0, 0, 0)) values[Body::depth];  // NOLINT(modernize-avoid-c-arrays)
    MILLRACE_UNROLL
    for (int n = 0; n < Body::depth; ++n) values[n] = body.value(first + n, at.y, at.x);
    auto* const out = body.out + offset_at(body.strides, first, at.y, at.x);
    MILLRACE_UNROLL
    for (int n = 0; n < Body::depth; ++n) out[n * body.strides.z] = values[n];
  }
};

/// Divides a box into the tasks of a CPU. A task is some whole rows, or a piece of a long row.
class RowTasks {
 public:
  explicit RowTasks(const Box3D& box)
      : box_(box),
        rows_(Index{box.z.size()} * box.y.size()),
        pieces_(ceil_div(box.x.size(), task_cells)),
        task_rows_(std::max<Index>(1, task_cells / std::max(box.x.size(), 16))) {}

  [[nodiscard]] int size() const { return static_cast<int>(ceil_div(rows_, task_rows_) * pieces_); }

  /// Calls `visit(task, z, y, xs)` for each row of each task, and waits for all.
  template <class Visit>
  void run(const char* label, const HostExec& space, const Visit& visit) const {
    const auto run_task = [&](int task) {
      const Index first = task / pieces_ * task_rows_;
      const Index x = box_.x.begin + (task % pieces_ * task_cells);
      const Interval xs{x, std::min<Index>(x + task_cells, box_.x.end)};
      for (Index row = first; row < std::min(first + task_rows_, rows_); ++row) {
        visit(task, box_.z.begin + static_cast<int>(row / box_.y.size()),
              box_.y.begin + static_cast<int>(row % box_.y.size()), xs);
      }
    };
    size() == 1 ? run_task(0) : run_tasks(label, space, size(), run_task);
  }

 private:
  static constexpr Index task_cells = 8192;

  Box3D box_;
  Index rows_;
  Index pieces_;
  Index task_rows_;
};

// clang takes MILLRACE_INDEPENDENT as a demand to vectorise, which not every body allows.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

template <class Body>
MILLRACE_ROW_LOOP void visit_row(const Body& __restrict__ body, int z, int y, Interval xs) {
  MILLRACE_INDEPENDENT
  for (Index x = xs.begin; x < xs.end; ++x) body(z, y, x);
}

/// Each lane has totals of its own, so that the loop vectorises without reordering a sum.
template <class Result, class Body>
MILLRACE_ROW_LOOP Result reduce_row(const Body& __restrict__ body, int z, int y, Interval xs) {
  constexpr Index lanes = 32;
  double totals[Result::size][lanes] = {};  // NOLINT(modernize-avoid-c-arrays)
  for (Index x = xs.begin; x < xs.end; x += lanes) {
    const Index count = std::min(lanes, xs.end - x);
    MILLRACE_INDEPENDENT
    for (Index lane = 0; lane < count; ++lane) {
      const Result terms = body(z, y, x + lane);
      for (int k = 0; k < Result::size; ++k)
        totals[k][lane] = Result::join(k, totals[k][lane], terms.values[k]);
    }
  }
  Result result;
  for (int k = 0; k < Result::size; ++k) {
    for (Index half = lanes / 2; half > 0; half /= 2) {
      for (Index lane = 0; lane < half; ++lane)
        totals[k][lane] = Result::join(k, totals[k][lane], totals[k][lane + half]);
    }
    result.values[k] = totals[k][0];
  }
  return result;
}

#ifdef __clang__
#pragma clang diagnostic pop
#endif

/// Without this hint, the host would wait for a kernel with a large body before it launched
/// another.
template <class Policy>
auto light(const Policy& policy) {
  return Kokkos::Experimental::require(policy,
                                       Kokkos::Experimental::WorkItemProperty::HintLightWeight);
}

template <class Space, class Body>
void for_device_cells(const Space& space, const char* label, const Box3D& box, const Body& body) {
  if constexpr (requires { Body::depth; }) {
    const Box3D columns{{0, static_cast<int>(ceil_div(box.z.size(), Body::depth))}, box.y, box.x};
    Kokkos::parallel_for(label, light(IndexRange<Space>(space, 0, cells_in(columns))),
                         StoreColumn<Body>{columns, box.z, body});
  } else if constexpr (requires { requires Body::reads_box; }) {
    const VisitTile<Body> visit{box, body};
    const auto teams = static_cast<int>(cells_in(visit.tiles));
    Kokkos::parallel_for(
        label,
        light(Kokkos::TeamPolicy<Space, Kokkos::LaunchBounds<VisitTile<Body>::threads>>(
            space, teams, visit.threads)),
        visit);
  } else {
    Kokkos::parallel_for(label, light(IndexRange<Space>(space, 0, cells_in(box))),
                         VisitCell<Body>{{box, body}});
  }
}

template <class Body>
void for_cells(const HostOrDevice& where, const char* label, const Box3D& box, const Body& body) {
  where.visit([&]<class Space>(const Space& space) {
    if constexpr (runs_on_host<Space>) {
      RowTasks(box).run(label, space, [&](int /*task*/, int z, int y, Interval xs) {
        visit_row(body, z, y, xs);
      });
    } else {
      for_device_cells(space, label, box, body);
    }
  });
}

/// Joins the `Totals` that the body returns.
template <class Body>
auto reduce_cells(const HostOrDevice& where, const char* label, const Box3D& box,
                  const Body& body) {
  using Result = decltype(body(0, 0, 0));
  Result result;
  where.visit([&]<class Space>(const Space& space) {
    if constexpr (runs_on_host<Space>) {
      const RowTasks tasks(box);
      std::vector<Result> parts(tasks.size());
      tasks.run(label, space, [&](int task, int z, int y, Interval xs) {
        parts[task] += reduce_row<Result>(body, z, y, xs);
      });
      for (const Result& part : parts) result += part;
    } else {
      const SumCells<Result, Body> sum{{box, body}};
      const auto teams =
          static_cast<int>(ceil_div(std::min<Index>(sum.count, space.concurrency()), sum.threads));
      Kokkos::parallel_reduce(label, light(Kokkos::TeamPolicy<Space>(space, teams, sum.threads)),
                              sum, result);
    }
  });
  return result;
}

/// Runs `count` teams. Their size is fixed, so a team's sum does not depend on the number of
/// threads.
template <class Body>
void for_teams(const HostOrDevice& where, const char* label, int count, const Body& body) {
  where.visit([&]<class Space>(const Space& space) {
    Kokkos::parallel_for(
        label, Kokkos::TeamPolicy<Space>(space, count, runs_on_host<Space> ? 1 : 512), body);
  });
}

/// Calls `use` with `axis` as an integral constant.
template <class Use>
void with_axis_constant(int axis, const Use& use) {
  if (axis == 0) use(std::integral_constant<int, 0>());
  if (axis == 1) use(std::integral_constant<int, 1>());
  if (axis == 2) use(std::integral_constant<int, 2>());
}

}  // namespace millrace::detail::grid

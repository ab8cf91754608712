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
template <class Space>
auto light_range(const Space& space, Index count) {
  return Kokkos::Experimental::require(IndexRange<Space>(space, 0, count),
                                       Kokkos::Experimental::WorkItemProperty::HintLightWeight);
}

template <class Space, class Body>
void for_device_cells(const Space& space, const char* label, const Box3D& box, const Body& body) {
  if constexpr (requires { Body::depth; }) {
    const Box3D columns{{0, static_cast<int>(ceil_div(box.z.size(), Body::depth))}, box.y, box.x};
    Kokkos::parallel_for(label, light_range(space, cells_in(columns)),
                         StoreColumn<Body>{columns, box.z, body});
  } else {
    Kokkos::parallel_for(label, light_range(space, cells_in(box)), VisitCell<Body>{{box, body}});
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
      Kokkos::parallel_reduce(label, light_range(space, cells_in(box)),
                              AddTerm<Result, CellByNumber<Body>>{{box, body}}, result);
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

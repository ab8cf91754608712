// The weighted stencils of the property tests, and the code that runs a `Trial` with one.
#pragma once

#include <boost/test/unit_test.hpp>
#include <millrace/solvers.hpp>

#include "solvers/grid/support/erased_solver.hpp"
#include "solvers/grid/support/stencils.hpp"

namespace millrace::test::solvers {

struct NoArrays {};

/// A stencil with a weight for each neighbour. `Array` is a View, a window or `NoArrays`.
template <class Cell, class Array = NoArrays>
struct Weighted {
  using T = typename Cell::value_type;
  using point_type = Cell;
  using array_type = Array;
  static constexpr int rank = Cell::rank;
  static constexpr int width = (2 * Cell::radius) + 1;
  static constexpr bool has_arrays = !std::same_as<Array, NoArrays>;

  T scale;
  Array source;
  Array coefficient;

  KOKKOS_FORCEINLINE_FUNCTION T operator()(const Cell& p) const {
    constexpr int box = width * (rank > 1 ? width : 1) * (rank > 2 ? width : 1);
    const T sum = sum_of(p, std::make_integer_sequence<int, box>{});
    if constexpr (has_arrays) {
      return (scale * sum) + at(source, p.i, p.j, p.k);
    } else {
      return (scale * sum) +
             (static_cast<T>(static_cast<int>(p.i + (3 * p.j) + (5 * p.k)) & 7) / 64);
    }
  }

 private:
  template <class Indexed, class I>
  KOKKOS_FORCEINLINE_FUNCTION static T at(const Indexed& values, I i, [[maybe_unused]] I j,
                                          [[maybe_unused]] I k) {
    if constexpr (rank == 1) {
      return values(i);
    } else if constexpr (rank == 2) {
      return values(i, j);
    } else {
      return values(i, j, k);
    }
  }

  template <int... Number>
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION T
  sum_of(const Cell& p, std::integer_sequence<int, Number...> /*numbers*/) const {
    T sum = 0;
    (add<Number>(p, sum), ...);
    return sum;
  }

  template <int Number>
  KOKKOS_FORCEINLINE_FUNCTION void add([[maybe_unused]] const Cell& p,
                                       [[maybe_unused]] T& sum) const {
    constexpr int i = (Number % width) - Cell::radius;
    constexpr int j = rank > 1 ? (Number / width % width) - Cell::radius : 0;
    constexpr int k = rank > 2 ? (Number / width / width) - Cell::radius : 0;
    if constexpr (Cell::shape == Shape::box || (i * j == 0 && j * k == 0 && i * k == 0)) {
      T value = at(p, i, j, k);  // NOLINT(misc-const-correctness): with arrays it changes.
      if constexpr (has_arrays) value *= at(coefficient, p.i + i, p.j + j, p.k + k);
      sum += static_cast<T>(9 + (7 * Number % 29)) * value;
    }
  }
};

template <class Update, class Layout = Kokkos::LayoutRight>
Update update_for(const Trial& trial) {
  using T = typename Update::T;
  using Array = typename Update::array_type;
  [[maybe_unused]] const Triple extents = trial.array_extents.value_or(trial.extents);
  const auto array = [&]([[maybe_unused]] const std::vector<double>& values) -> Array {
    if constexpr (kokkos_view<Array>) {
      return view_with<Array>("array", extents, values);
    } else if constexpr (Update::has_arrays) {
      using OnHost = ViewOf<T, Update::rank, Layout, Kokkos::HostSpace>;
      const auto view = view_with<OnHost>("array", extents, values);
      return window(to(view), {.halo = trial.kind.radius + trial.extra_halo});
    } else {
      return {};
    }
  };
  return {static_cast<T>(trial.scale), array(trial.source), array(trial.coefficient)};
}

template <class Update, Ordering How = Ordering::simultaneous, class Layout = Kokkos::LayoutRight>
StencilKind kind_of() {
  using Cell = typename Update::point_type;
  return {.rank = Cell::rank,
          .radius = Cell::radius,
          .is_box = Cell::shape == Shape::box,
          .is_float = std::same_as<typename Update::T, float>,
          .has_arrays = Update::has_arrays,
          .has_windows = Update::has_arrays && !kokkos_view<typename Update::array_type>,
          .is_left = std::same_as<Layout, Kokkos::LayoutLeft>,
          .ordering = How};
}

template <Ordering How, class Update>
auto in_order(const Update& update) {
  if constexpr (How == Ordering::red_black) {
    return red_black(update);
  } else if constexpr (How == Ordering::natural) {
    return natural_order(update);
  } else {
    return update;
  }
}

/// A measure of exactly 0 may end a solve before its limit.
inline Index sweeps_of(const Trial& trial, const SolveReport& report) {
  BOOST_TEST(!report.fell_back);
  if (!report.converged()) {
    BOOST_TEST(to_string(report.status) == "limit");
    BOOST_TEST(report.sweeps == trial.options.max_sweeps);
  }
  return report.sweeps;
}

/// Calls `run(field)` on a copy of `memory`, and copies that back.
template <class T, int Rank, class Layout, class Memory, class Run>
void on_field(const Trial& trial, std::vector<double>& memory, const Run& run) {
  using Block = ViewOf<T, 1, Kokkos::LayoutRight, Memory>;
  const auto block = view_with<Block>("block", {trial.block_size, 1, 1}, memory);
  T* const first = block.data() + trial.first;
  reading_back(block, memory, [&] {
    if constexpr (std::same_as<Layout, Kokkos::LayoutRight>) {
      if (trial.is_strided) {
        Kokkos::LayoutStride layout;
        std::copy_n(trial.extents.begin(), Rank, layout.dimension);
        std::copy_n(trial.strides.begin(), Rank, layout.stride);
        return run(ViewOf<T, Rank, Kokkos::LayoutStride, Memory>(first, layout));
      }
    }
    run(shaped<ViewOf<T, Rank, Layout, Memory>>(first, trial.extents));
  });
}

/// Calls back with a solver for `method`, on a field that is where `trial` wants it.
template <class T, int Rank, class Layout, class On, class Method>
void use_on_field(const Trial& trial, std::vector<double>& memory, const Method& method,
                  const SolverCallback& use) {
  const auto run = [&](const auto& field) {
    use_solver<On>(trial.placement, field, method, trial.grid, use);
  };
  if (trial.placement.is_staged)
    return on_field<T, Rank, Layout, Kokkos::HostSpace>(trial, memory, run);
  on_field<T, Rank, Layout, typename On::memory_space>(trial, memory, run);
}

/// `LayoutRight` stands for `LayoutStride` too, which has the same kernels.
template <class Update, Ordering How = Ordering::simultaneous, class Layout = Kokkos::LayoutRight,
          class On = Kokkos::DefaultExecutionSpace>
Stencil stencil_of() {
  return {kind_of<Update, How, Layout>(),
          [](const Trial& trial, std::vector<double>& memory, const SolverCallback& use) {
            use_on_field<typename Update::T, Update::rank, Layout, On>(
                trial, memory, in_order<How>(update_for<Update, Layout>(trial)), use);
          }};
}

/// The solver's implementation class, with the calls of a `GridSolver`.
template <class T, int Rank>
struct BareSolver : detail::grid::GridSolverImpl {
  explicit BareSolver(GridSolverImpl impl) : GridSolverImpl(std::move(impl)) {}

  SolveReport solve(const SolveOptions& options) { return GridSolverImpl::solve(options, nullptr); }
  template <class Own>
  SolveReport solve(const SolveOptions& options, const Own& measure) {
    using Field = ViewOf<const T, Rank, Kokkos::LayoutStride, Kokkos::HostSpace>;
    return GridSolverImpl::solve(options, [&](const detail::StridedArray& field) {
      return measure(detail::view_of<Field>(field, "field"));
    });
  }
  SolveReport resume(const SolveOptions& options, Bookmark& bookmark) {
    return GridSolverImpl::solve(options, nullptr, &bookmark);
  }
};

/// A stencil that runs on the host with the portable kernels, which a GPU without tuned ones gets.
template <class Update, Ordering How>
Stencil portable_stencil_of() {
  using On = Kokkos::DefaultHostExecutionSpace;
  using Solver = BareSolver<typename Update::T, Update::rank>;
  return {kind_of<Update, How>(),
          [](const Trial& trial, std::vector<double>& memory, const SolverCallback& use) {
            const Executor exec = executor_for<On>(trial.placement);
            const Ordered<Update, How> method{update_for<Update>(trial)};
            on_field<typename Update::T, Update::rank, Kokkos::LayoutRight, Kokkos::HostSpace>(
                trial, memory, [&](const auto& field) {
                  ErasedSolver<Solver> solver(
                      exec, Solver(detail::grid::make_solver_impl<On, false>(exec, field, method,
                                                                             trial.grid)));
                  use(solver);
                });
          }};
}

}  // namespace millrace::test::solvers

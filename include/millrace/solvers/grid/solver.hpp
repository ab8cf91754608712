#pragma once

/// \file
/// `GridSolver`, which applies a stencil to a field for a number of sweeps or until it converges.

#include <millrace/core/detail/array_traits.hpp>
#include <millrace/loops/detail/window/array_view.hpp>
#include <millrace/runtime/executor.hpp>
#include <millrace/solvers/grid/detail/device_kernels.hpp>
#include <millrace/solvers/grid/detail/field_ops.hpp>
#include <millrace/solvers/grid/detail/host/kernels.hpp>
#include <millrace/solvers/grid/detail/solver_impl.hpp>
#include <millrace/views/loan.hpp>

namespace millrace {
namespace detail::grid {

template <class Field>
inline constexpr bool is_left =
    Field::rank() > 1 && std::same_as<typename Field::array_layout, Kokkos::LayoutLeft>;

/// Each specialisation has a function `on`, which turns a method into an `Ordered` update.
template <class Method>
struct MethodTraits;

template <point_update Update>
struct MethodTraits<Update> {
  template <class Field>
  static auto on(const Executor& /*exec*/, const Update& update, const Field& /*field*/,
                 const GridOptions& /*options*/) {
    return Ordered<Update, Ordering::simultaneous>{update};
  }
};

template <class Update, Ordering How>
struct MethodTraits<Ordered<Update, How>> {
  template <class Field>
  static auto on(const Executor& /*exec*/, const Ordered<Update, How>& ordered,
                 const Field& /*field*/, const GridOptions& /*options*/) {
    return ordered;
  }
};

template <class Method>
std::optional<MultigridSpec> multigrid_spec_of([[maybe_unused]] const Method& method) {
  if constexpr (requires { &MethodTraits<Method>::spec_of; }) {
    return MethodTraits<Method>::spec_of(method);
  } else {
    return std::nullopt;
  }
}

/// Compiles the kernels for an update, and erases their types. Tests set `HostCode` to false on a
/// host space, to run the portable GPU kernels there.
template <class Space, bool HostCode, class Field, class Update, Ordering How>
GridSolverImpl make_solver_impl(const Executor& exec, const Field& field,
                                const Ordered<Update, How>& ordered, const GridOptions& options,
                                const std::optional<MultigridSpec>& multigrid = std::nullopt) {
  using Point = PointOf<Update>;
  using T = typename Point::value_type;
  static_assert(std::same_as<T, typename Field::value_type> && Point::rank == Field::rank(),
                "millrace: the update's Point must have the field's value type and rank");
  static_assert(How != Ordering::natural || Point::shape == Shape::star,
                "millrace: natural order needs a star shape");
  static_assert(
      How != Ordering::red_black || Point::size == (2 * Point::rank) + 1,
      "millrace: red-black needs a star of radius 1, or cells of one colour would read each other");
  static_assert(How != Ordering::natural || HostCode,
                "millrace: natural order runs only on a CPU; use red-black, or name a host space");
  constexpr bool left = is_left<Field>;
  using S = Stencil<Update, How, left>;
  using Typed = std::conditional_t<HostCode, HostKernels<S, Space>, DeviceKernels<S, Space>>;
  StencilInfo info{Point::radius, S::is_box, How, left, HostCode, built_in_update<Update>};
  static std::atomic<int> largest_sample = 0;
  info.sampled_cell_bytes = sizeof(SampledCell<S>);
  info.largest_sample = &largest_sample;
  info.multigrid = multigrid;
  if constexpr (built_in_update<Update>) {
    info.diagonal_varies = Update::built_in.divides;
    info.may_lack_solution = ordered.update.may_lack_solution();
  }
  if constexpr (millrace_view<Field>) {
    if (const ViewAllocation* const allocation = ViewAccess::use(field).allocation)
      info.paged_field = allocation->memory.get();
  }
  const auto space = exec.space<Space>();
  return {exec.context(),
          ArrayTraits<Field>::describe(field),
          info,
          options,
          std::make_unique<Typed>(space, ordered.update),
          std::make_unique<TypedFieldOps<T, Space>>(space)};
}

}  // namespace detail::grid

/// A Kokkos View or a millrace View of floats or doubles, of rank 1 to 3. It holds the unknowns,
/// and a border around them.
template <class T>
concept grid_field =
    any_view<T> && grid_value<typename T::value_type> && T::rank() >= 1 && T::rank() <= 3;

/// A point update, the result of `red_black` or `natural_order`, a built-in relaxation, or
/// `multigrid`.
template <class T>
concept grid_method = requires { sizeof(detail::grid::MethodTraits<T>); };

/// A field with its method, and the buffers that they need, for any number of calls.
///
/// Each call returns when the field is complete, with its reflecting and periodic borders filled.
/// Like a View, a solver must be destroyed before `Kokkos::finalize`.
template <grid_value T, int Rank, execution_space Space = Kokkos::DefaultExecutionSpace>
class GridSolver {
 public:
  /// The type of the field that a user's measure receives.
  using ConstField = Kokkos::View<detail::data_type<const T, Rank>, Kokkos::LayoutStride,
                                  typename Space::memory_space>;

  /// \throws ArgumentError if the arguments do not suit each other.
  template <grid_field Field, grid_method Method>
    requires(std::same_as<typename Field::value_type, T> && Field::rank() == Rank)
  GridSolver(Executor exec, const Field& field, const Method& method, GridOptions options = {})
      : exec_(std::move(exec)), options_(std::move(options)), impl_(impl_for(field, method)) {}

  /// Takes another field or method, and keeps the executor and the `GridOptions`. Multigrid reuses
  /// the memory of its levels, so a time loop can change a coefficient that is a number.
  /// \throws ArgumentError, and changes nothing, if the arguments do not suit each other.
  template <grid_field Field, grid_method Method>
    requires(std::same_as<typename Field::value_type, T> && Field::rank() == Rank)
  void reset(const Field& field, const Method& method) {
    impl_.replace_by(impl_for(field, method));
  }

  /// Takes `sweeps` sweeps or time steps. The result equals that of a plain loop.
  /// \throws ArgumentError, and changes nothing, if the input is not finite.
  void advance(Index sweeps) { impl_.advance(sweeps); }

  /// Sweeps until a stopping rule of `options` applies.
  /// \throws ArgumentError, and changes nothing, if the options are wrong, the input is not finite,
  /// or a built-in problem has no solution.
  [[nodiscard]] SolveReport solve(const SolveOptions& options = {}) {
    return impl_.solve(options, nullptr);
  }

  /// Continues a solve from `bookmark`, and records there where it ended. Under exact schedules, a
  /// solve in several such calls takes the same steps as in one. To keep that so, `max_seconds`
  /// lets the current sweep chunk finish, and `stop` undoes it.
  [[nodiscard]] SolveReport resume(const SolveOptions& options, Bookmark& bookmark) {
    return impl_.solve(options, nullptr, &bookmark);
  }

  /// Solves with `measure` in place of the measure in `options`. It should depend on the field
  /// alone, as it also sees sweeps that are later undone.
  template <class UserMeasure>
    requires std::is_invocable_r_v<double, const UserMeasure&, const ConstField&>
  [[nodiscard]] SolveReport solve(const SolveOptions& options, const UserMeasure& measure) {
    return impl_.solve(options, [&](const detail::StridedArray& field) -> double {
      return measure(detail::view_of<ConstField>(field, "field"));
    });
  }

  /// How `advance` would run now, or a solve under `schedule`. `resume` runs `tiled_norec` as
  /// `tiled`, since it must be able to go back.
  /// \throws MemoryLimitError as those calls would.
  [[nodiscard]] GridPlan plan(std::optional<Schedule> schedule = {}) {
    return impl_.plan(schedule);
  }

 private:
  template <class Field, class Method>
  [[nodiscard]] detail::grid::GridSolverImpl impl_for(const Field& field,
                                                      const Method& method) const {
    return detail::grid::make_solver_impl<Space, detail::runs_on_host<Space>>(
        exec_, field, detail::grid::MethodTraits<Method>::on(exec_, method, field, options_),
        options_, detail::grid::multigrid_spec_of(method));
  }

  Executor exec_;
  GridOptions options_;
  detail::grid::GridSolverImpl impl_;
};

template <grid_field Field, grid_method Method>
GridSolver(const Executor&, const Field&, const Method&, const GridOptions& = {})
    -> GridSolver<typename Field::value_type, Field::rank()>;

/// `GridSolver::advance` in one call.
template <execution_space Space = Kokkos::DefaultExecutionSpace, grid_field Field,
          grid_method Method>
void advance(const Executor& exec, const Field& field, const Method& method, Index sweeps,
             const GridOptions& grid = {}) {
  GridSolver<typename Field::value_type, Field::rank(), Space>(exec, field, method, grid)
      .advance(sweeps);
}

/// `GridSolver::solve` in one call.
template <execution_space Space = Kokkos::DefaultExecutionSpace, grid_field Field,
          grid_method Method>
[[nodiscard]] SolveReport solve(const Executor& exec, const Field& field, const Method& method,
                                const SolveOptions& options = {}, const GridOptions& grid = {}) {
  return GridSolver<typename Field::value_type, Field::rank(), Space>(exec, field, method, grid)
      .solve(options);
}

}  // namespace millrace

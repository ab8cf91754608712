#pragma once

/// \file
/// Jacobi, Gauss-Seidel and SOR, as methods for a `GridSolver`.

#include <millrace/solvers/grid/detail/elliptic_update.hpp>
#include <millrace/solvers/grid/solver.hpp>
#include <optional>

namespace millrace {

template <elliptic_problem Problem, Ordering How>
struct Relaxation {
  Problem problem;
  std::optional<double> omega;
};

/// Damped Jacobi. By default `omega` is 1, or a little less where the problem is singular.
template <elliptic_problem Problem>
[[nodiscard]] Relaxation<Problem, Ordering::simultaneous> jacobi(const Problem& problem,
                                                                 std::optional<double> omega = {}) {
  return {problem, omega};
}

/// Successive over-relaxation. By default `omega` is the optimum for constant coefficients on the
/// field's grid and borders.
template <Ordering How = Ordering::red_black, elliptic_problem Problem>
  requires(How != Ordering::simultaneous)
[[nodiscard]] Relaxation<Problem, How> sor(const Problem& problem,
                                           std::optional<double> omega = {}) {
  return {problem, omega};
}

template <Ordering How = Ordering::red_black, elliptic_problem Problem>
  requires(How != Ordering::simultaneous)
[[nodiscard]] Relaxation<Problem, How> gauss_seidel(const Problem& problem) {
  return {problem, 1.0};
}

namespace detail::grid {

template <class Problem, Ordering How, class Field>
EllipticParameters parameters_of(const Executor& exec, const Relaxation<Problem, How>& method,
                                 const Field& field, const GridOptions& options) {
  if (!method.omega) exec.fence();  // Choosing omega reads the coefficients.
  return make_parameters(exec.context(), erase(method.problem), How, method.omega,
                         ArrayTraits<Field>::describe(field), is_left<Field>, options);
}

}  // namespace detail::grid

/// The omega that `method` uses on `field` in a solver with this executor.
/// \throws ArgumentError as a `GridSolver` would.
template <class Problem, Ordering How, grid_field Field>
[[nodiscard]] double omega_of(const Executor& exec, const Relaxation<Problem, How>& method,
                              const Field& field, const GridOptions& options = {}) {
  return detail::grid::parameters_of(exec, method, field, options).omega;
}

/// The same with a default executor.
template <class Problem, Ordering How, grid_field Field>
[[nodiscard]] double omega_of(const Relaxation<Problem, How>& method, const Field& field,
                              const GridOptions& options = {}) {
  return omega_of(Executor(), method, field, options);
}

template <class Problem, Ordering How>
struct detail::grid::MethodTraits<Relaxation<Problem, How>> {
  template <class Field>
  static auto on(const Executor& exec, const Relaxation<Problem, How>& method, const Field& field,
                 const GridOptions& options) {
    const EllipticParameters parameters = parameters_of(exec, method, field, options);
    const auto update =
        elliptic_update<typename Field::value_type, Field::rank()>(method.problem, parameters);
    return Ordered<std::remove_const_t<decltype(update)>, How>{update};
  }
};

}  // namespace millrace

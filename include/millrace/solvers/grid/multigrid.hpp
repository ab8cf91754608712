#pragma once

/// \file
/// Multigrid, as a method for a `GridSolver`.

#include <millrace/solvers/grid/detail/elliptic_update.hpp>
#include <millrace/solvers/grid/multigrid_options.hpp>
#include <millrace/solvers/grid/solver.hpp>

namespace millrace {

template <elliptic_problem Problem>
struct Multigrid {
  Problem problem;
  MultigridOptions options;
};

/// Multigrid for a Poisson or Helmholtz problem. A solver counts each cycle as one sweep. If the
/// problem is singular, the solution gets the mean 0.
template <elliptic_problem Problem>
[[nodiscard]] Multigrid<Problem> multigrid(const Problem& problem,
                                           const MultigridOptions& options = {}) {
  return {problem, options};
}

template <class Problem>
struct detail::grid::MethodTraits<Multigrid<Problem>> {
  template <class Field>
  static auto on(const Executor& exec, const Multigrid<Problem>& method, const Field& field,
                 const GridOptions& options) {
    const EllipticParameters parameters =
        make_parameters(exec.context(), erase(method.problem), Ordering::simultaneous, 1.0,
                        ArrayTraits<Field>::describe(field), is_left<Field>, options);
    const auto update =
        elliptic_update<typename Field::value_type, Field::rank()>(method.problem, parameters);
    using Update = MultigridUpdate<std::remove_const_t<decltype(update)>>;
    return Ordered<Update, Ordering::simultaneous>{Update{update}};
  }

  static MultigridSpec spec_of(const Multigrid<Problem>& method) {
    return grid::spec_of(erase(method.problem), method.options);
  }
};

}  // namespace millrace

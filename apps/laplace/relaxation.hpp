#pragma once

#include <millrace/runtime/options.hpp>
#include <millrace/solvers/bookmark.hpp>
#include <millrace/solvers/options.hpp>
#include <optional>

#include "common/plane.hpp"
#include "common/usage.hpp"

namespace millrace::laplace {

/// -(u_xx + u_yy) = f.
struct Equation {
  /// With the field's shape. Without it, f is 0.
  std::optional<apps::Plane> f;
  double spacing = 1;
};

struct Method {
  /// Whether a sweep is SOR's, and not Jacobi's.
  bool red_black = false;
  /// Without it, the best that theory gives.
  std::optional<double> omega;

  /// Whether a solver takes an f of 0 only as an array.
  [[nodiscard]] bool needs_f() const { return !red_black && omega.value_or(1) != 1; }
};

/// A `GridSolver`, for files that do not see Kokkos. Its calls are collective.
struct Solver {
  double omega = 1;
  /// `resume` with a bookmark, and otherwise `solve`.
  std::function<SolveReport(const SolveOptions&, Bookmark*)> solve;
  /// Of the solves so far, under this schedule.
  std::function<apps::Usage()> usage;
};

/// Calls `use` with a solver for the unknowns of `field`. Kokkos must be running.
void with_solver(apps::World& world, apps::Plane& field, const Equation& equation,
                 const Method& method, const Options& options,
                 const std::function<void(const Solver&)>& use);

}  // namespace millrace::laplace

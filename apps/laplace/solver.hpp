// The solvers of millrace-laplace, behind an interface that does not include Kokkos.
#pragma once

#include <millrace/runtime/options.hpp>
#include <millrace/solvers/bookmark.hpp>
#include <millrace/solvers/options.hpp>
#include <optional>

#include "common/field/device_usage.hpp"
#include "common/field/field2d.hpp"

namespace millrace::laplace {

/// The equation -div(a grad u) = f.
struct Equation {
  /// The right-hand side, with the field's shape. If it is empty, f is 0.
  std::optional<apps::Field2D> f;
  /// The conductivity, likewise. If it is empty, a is 1.
  std::optional<apps::Field2D> a;
  double spacing = 1;
};

struct Method {
  /// Whether to use red-black SOR instead of Jacobi.
  bool red_black = false;
  /// The relaxation weight. If it is empty, the solver chooses the theoretical optimum.
  std::optional<double> omega;
  /// Whether to use multigrid instead of either.
  bool is_multigrid = false;

  /// Returns whether f must be stored as an array even if it is 0. That saves compiling kernels.
  [[nodiscard]] bool needs_f() const {
    return is_multigrid || (!red_black && omega.value_or(1) != 1);
  }
};

/// A type-erased `GridSolver`. Its calls are collective.
struct Solver {
  double omega = 1;
  /// Calls `GridSolver::resume` if it gets a bookmark, and otherwise `GridSolver::solve`.
  std::function<SolveReport(const SolveOptions&, Bookmark*)> solve;
  /// Returns the device usage of this solver's solves so far.
  std::function<apps::DeviceUsage()> usage;
};

/// Calls `use` with a solver for the unknowns of `field`. Kokkos must be initialised.
void with_solver(apps::MpiSession& mpi, apps::Field2D& field, const Equation& equation,
                 const Method& method, const Options& options,
                 const std::function<void(const Solver&)>& use);

}  // namespace millrace::laplace

#pragma once

#include <millrace/runtime/options.hpp>
#include <millrace/solvers/options.hpp>
#include <optional>
#include <string>

#include "common/plane.hpp"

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

  /// Whether `relax` takes an f of 0 only as an array.
  [[nodiscard]] bool needs_f() const { return !red_black && omega.value_or(1) != 1; }
};

struct Relaxed {
  SolveReport report;
  double omega = 1;
  std::string space;
};

/// Sweeps over the unknowns of `field` until one of `options` stops it. Kokkos must be running.
Relaxed relax(apps::Plane& field, const Equation& equation, const Method& method,
              const SolveOptions& options, const Options& executor_options);

}  // namespace millrace::laplace

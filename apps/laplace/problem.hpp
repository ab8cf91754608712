#pragma once

#include "common/plane.hpp"
#include "laplace/relaxation.hpp"
#include "laplace/settings.hpp"

namespace millrace::laplace {

struct Problem {
  /// The unknowns, and one layer of fixed cells around them.
  apps::Plane field;
  Equation equation;
};

/// Reads or makes what `settings` ask for. Throws if the run would not fit into memory.
Problem problem_of(const Settings& settings);

/// The largest |f + u_xx + u_yy| among the unknowns.
double largest_residual(const apps::Plane& u, const Equation& equation);

}  // namespace millrace::laplace

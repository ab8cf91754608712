// The baseline of the multigrid benchmarks: hypre's PFMG, on all ranks.
#pragma once

#include <functional>
#include <string>

#include "poisson_case.hpp"

namespace millrace::perf {

struct TunedHypre {
  /// Sets up a solver and solves from zero. The matrix is assembled already. It is null if no
  /// setting reached the tolerance.
  std::function<void()> solve;
  std::string setting;
  int iterations = 0;
};

/// Finds the fastest setting, alone or under conjugate gradients, whose true relative residual
/// meets `tolerance`. It is collective.
TunedHypre tune_hypre(const PoissonCase& problem, double tolerance);

}  // namespace millrace::perf

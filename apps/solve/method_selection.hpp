// Chooses the methods that suit a matrix, and runs them one after another.
#pragma once

#include <optional>
#include <vector>

#include "solve/settings.hpp"
#include "solve/solver_backend.hpp"

namespace millrace::linear {

/// The result of one method.
struct MethodResult : SolveResult {
  Method method = Method::gs;
  sparse::Relaxation relaxation;
};

/// The result of a whole solve, which starts from x = 0.
struct Outcome {
  Schedule schedule = Schedule::tiled;
  /// There is one entry, unless `auto` had to try further methods. The last one gave the result.
  std::vector<MethodResult> attempts;
  /// The total over all attempts. Its measure is recomputed, and its times include the set-up.
  SolveReport report;
  /// The two parts of that measure.
  Residuals residuals;
  /// The largest error of an element of x, if b is A times ones.
  std::optional<double> error;
  /// Whether the tolerance was met, and yet that error shows that x is wrong.
  bool is_wrong = false;
  double setup_seconds = 0;
  std::vector<double> x;
};

/// Runs the method that `settings` names. For `auto`, it tries each suitable method until one
/// succeeds.
Outcome solve_system(const SolverBackend& backend, const System& system, const Settings& settings,
                     Schedule schedule);

}  // namespace millrace::linear

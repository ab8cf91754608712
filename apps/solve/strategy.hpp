#pragma once

#include <optional>
#include <vector>

#include "solve/machine.hpp"
#include "solve/settings.hpp"

namespace millrace::linear {

/// One method's turn.
struct Attempt : Solved {
  Method method = Method::gs;
  sparse::Relaxation relaxation;
};

/// A solve from zero.
struct Outcome {
  Schedule schedule = Schedule::tiled;
  /// One, unless `auto` had to go on with other methods. The last gave the result.
  std::vector<Attempt> attempts;
  /// Of all attempts together. Its measure is recomputed, and its times count the set-up.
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

/// Runs the method of `settings`, or those that suit the matrix, one after another.
Outcome solve_system(const Machine& machine, const System& system, const Settings& settings,
                     Schedule schedule);

}  // namespace millrace::linear

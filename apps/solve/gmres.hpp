#pragma once

#include <millrace/solvers/options.hpp>
#include <optional>

namespace millrace::linear {

/// The iterations between the first restarts.
inline constexpr Index first_restart = 50;

/// The vector operations of restarted GMRES.
class GmresSteps {
 public:
  struct Cycle {
    Index iterations = 0;
    /// By how much the residual has fallen, if x could take the correction without rounding.
    double reduction = 1;
  };

  struct Residual {
    /// What must meet the tolerance.
    double measure = 0;
    /// The relative norm that the cycles minimise. It is within a small factor of the measure.
    double norm = 0;
  };

  virtual ~GmresSteps() = default;

  /// The residual of x, which the next cycles then start from.
  virtual Residual measure() = 0;
  /// Corrects x by at most `length` iterations, or fewer if they reach `reduction`. If they break
  /// down it returns nothing, and x is as before.
  virtual std::optional<Cycle> cycle(Index length, double reduction) = 0;
  /// Takes the last cycle back.
  virtual void undo() = 0;
};

/// Runs cycles until one of `options` stops it, and leaves the x of the least residual. Cycles that
/// gain little grow longer, up to `longest_restart`. The report counts iterations as sweeps.
SolveReport run_gmres(GmresSteps& steps, Index longest_restart, const SolveOptions& options);

}  // namespace millrace::linear

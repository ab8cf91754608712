// Restarted GMRES, written against an interface so that its control flow needs no Kokkos.
#pragma once

#include <millrace/solvers/options.hpp>
#include <optional>

namespace millrace::linear {

/// The number of iterations in the first cycle.
inline constexpr Index first_restart = 50;

/// The vector operations of restarted GMRES.
class GmresSteps {
 public:
  struct Cycle {
    Index iterations = 0;
    /// The factor by which the residual would fall if x took the correction without rounding.
    double reduction = 1;
  };

  struct Residual {
    /// The value that is compared with the tolerance.
    double measure = 0;
    /// The relative norm that the cycles minimise. It is within a small factor of the measure.
    double norm = 0;
  };

  virtual ~GmresSteps() = default;

  /// Computes the residual of x, from which the next cycle starts.
  virtual Residual measure() = 0;
  /// Corrects x by `length` iterations, or by fewer if they reach `reduction`. After a breakdown it
  /// returns nothing and leaves x unchanged.
  virtual std::optional<Cycle> cycle(Index length, double reduction) = 0;
  /// Restores the x from before the last cycle.
  virtual void undo() = 0;
};

/// Runs cycles until `options` stop it, and leaves the x with the smallest residual. Cycles that
/// gain little are lengthened, up to `longest_restart`. The report counts iterations as sweeps.
SolveReport run_gmres(GmresSteps& steps, Index longest_restart, const SolveOptions& options);

}  // namespace millrace::linear

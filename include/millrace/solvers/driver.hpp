#pragma once

/// \file
/// The driver, which runs any iterative method until it converges or reaches a limit.

#include <millrace/solvers/bookmark.hpp>
#include <millrace/solvers/options.hpp>
#include <span>

namespace millrace {

/// The interface through which the driver runs a method. Derive from it to give any iteration the
/// five schedules.
class Iterative {
 public:
  struct Traits {
    /// Whether `measure` first runs one exact sweep, as it must to measure a change.
    bool measure_sweeps = false;
    /// Sweeps run fastest in whole multiples of this number.
    Index sweeps_per_pass = 1;
    /// The cost of a convergence check, in sweeps.
    double check_cost = 1;
    /// For how many sweeps, and by what factor, the measure of a converging solve may rise.
    Index transient = 1;
    /// Whether a measure that has not reached a new minimum for long never will. That holds for a
    /// residual at the level of rounding, but a change can stay constant for most of a solve.
    bool may_stall = false;
    /// Whether a solve that diverges returns to its best check. Exact sweeps must be reproducible.
    bool keeps_best = false;
  };

  virtual ~Iterative() = default;

  [[nodiscard]] virtual Traits traits(Schedule schedule) const = 0;
  /// Runs `sweeps` sweeps. It may return before they have finished.
  virtual void advance(Index sweeps, Schedule schedule) = 0;
  /// Waits for the sweeps that `advance` started.
  virtual void wait() = 0;
  [[nodiscard]] virtual double measure() = 0;
  /// The factor for all earlier measures, if the latest `measure` has changed their normalisation.
  [[nodiscard]] virtual double change_of_unit() const { return 1; }
  /// Saves the current state, replacing the one saved before.
  virtual void save() = 0;
  /// Returns to the saved state, which stays saved.
  virtual void restore() = 0;
  /// The number of sweeps for which the measure may stay constant for a reason other than rounding.
  [[nodiscard]] virtual Index plateau() { return 0; }
  /// Lets a method that converges fast end a solve at the floor that rounding sets, long before the
  /// driver would. The last check of `history` belongs to the current state.
  [[nodiscard]] virtual bool has_stalled(std::span<const Check> /*history*/) { return false; }
  /// Returns the largest `number` of all processes that run the driver together.
  [[nodiscard]] virtual int agree(int number) { return number; }
};

/// \throws ArgumentError if an option is out of range.
void validate(const SolveOptions& options);

/// Runs `method`, with a convergence check after each chunk of sweeps, until `options` stop it. The
/// driver ignores `options.measure`: the method decides what it measures.
///
/// With a `bookmark`, the solve resumes from it and stores its final state in it. An exact schedule
/// then finishes the current chunk despite `max_seconds`, rolls the chunk back on `stop`, and saves
/// at each check unless it is `plain`.
/// \throws ArgumentError if an option is out of range, or a method that `keeps_best` has a
/// bookmark.
[[nodiscard]] SolveReport drive(Iterative& method, const SolveOptions& options,
                                Bookmark* bookmark = nullptr);

}  // namespace millrace

#pragma once

#include <millrace/solvers/bookmark.hpp>
#include <millrace/solvers/options.hpp>

namespace millrace {

/// A method as the driver sees it. Derive from it to give any iteration the five schedules.
class Iterative {
 public:
  struct Traits {
    /// Whether `measure` first takes one exact sweep, as it must to see a change.
    bool measure_sweeps = false;
    /// Whole multiples of so many sweeps run fastest.
    Index sweeps_per_pass = 1;
    /// The time of a check, in sweeps.
    double check_cost = 1;
    /// For how many sweeps, and by how many times, the measure may rise on its way down.
    Index transient = 1;
    /// Whether a measure that has long set no record never will, as a residual's norm at the level
    /// of rounding. A change can instead stay the same for most of a solve.
    bool may_stall = false;
    /// Whether a solve that diverges returns to its best check. Exact sweeps must then repeat.
    bool keeps_best = false;
  };

  virtual ~Iterative() = default;

  [[nodiscard]] virtual Traits traits(Schedule schedule) const = 0;
  /// It need not wait for the sweeps.
  virtual void advance(Index sweeps, Schedule schedule) = 0;
  /// Waits for them.
  virtual void wait() = 0;
  [[nodiscard]] virtual double measure() = 0;
  /// By how much earlier measures must be multiplied, if the latest one has changed their unit.
  [[nodiscard]] virtual double change_of_unit() const { return 1; }
  /// Keeps the present state, in place of the one kept before.
  virtual void save() = 0;
  /// Goes back to that state, which stays kept.
  virtual void restore() = 0;
  /// For how many sweeps the latest measure may stay as it is, for another cause than rounding.
  [[nodiscard]] virtual Index plateau() { return 0; }
  /// Where several processes run the driver in step, the largest of their `number`s.
  [[nodiscard]] virtual int agree(int number) { return number; }
};

/// \throws ArgumentError if an option is out of range.
void validate(const SolveOptions& options);

/// Runs `method` in chunks until one of `options` stops it. Their `measure` is for the method.
///
/// With a `bookmark` it goes on from there, and leaves its end there. An exact schedule then lets a
/// chunk end despite `max_seconds`, takes it back on `stop`, and saves at each check unless it is
/// `plain`.
/// \throws ArgumentError if an option is out of range, or a method that `keeps_best` has a
/// bookmark.
[[nodiscard]] SolveReport drive(Iterative& method, const SolveOptions& options,
                                Bookmark* bookmark = nullptr);

}  // namespace millrace

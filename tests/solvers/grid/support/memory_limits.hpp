// The memory limits under which a test's grid streams. On MPI ranks these calls are collective.
#pragma once

#include "solvers/grid/support/elliptic_system.hpp"

namespace millrace::test::solvers {

struct MemoryLimits {
  /// The minimum that a `MemoryLimitError` states.
  std::size_t least = 0;
  /// The bytes that the field needs to be resident.
  std::size_t whole = 0;

  [[nodiscard]] bool can_stream() const { return least < whole; }
  [[nodiscard]] bool must_stream(const Placement& placement) const {
    return placement.memory_limit < whole;
  }
  /// A random limit, often `least`. It is below `whole` if the field can stream.
  [[nodiscard]] std::size_t pick(Random& random) const;
};

/// The minimum that the `MemoryLimitError` of `action` states, or 0 if it throws none.
std::size_t minimum_of(const std::function<void()>& action);

/// Finds the limits of a trial, and checks that a refused call leaves the field as it was.
MemoryLimits limits_of(const Stencil& stencil, Trial trial);

/// Finds the limits of a system by asking the solver's `plan`.
MemoryLimits limits_of(System system, Schedule schedule);

/// `system` under a limit that lets it stream a few layers at a time.
System streamed(System system, Schedule schedule);

/// Returns an empty string if a staged trial kept to its limit and its depth, and streamed exactly
/// when it had to. Otherwise it describes the difference.
std::string plan_mismatch(const Trial& trial, bool must_stream, const Outcome& outcome);

/// Reduces an exact trial to a few streamed passes, as each of the many slabs takes time.
void shorten(Trial& trial);

/// A random `depth` option. It is often 0, which leaves the choice to the library.
int random_depth(Random& random);

}  // namespace millrace::test::solvers

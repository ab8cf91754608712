#pragma once

/// \file
/// The memory limits under which a trial streams. On ranks these calls are collective.

#include "solvers/system.hpp"

namespace millrace::test::solvers {

struct Limits {
  /// What a `MemoryLimitError` states.
  std::size_t least = 0;
  /// What the field needs to run whole.
  std::size_t whole = 0;

  [[nodiscard]] bool can_stream() const { return least < whole; }
  [[nodiscard]] bool must_stream(const Placement& placement) const {
    return placement.memory_limit < whole;
  }
  /// Often the least. It is below `whole` if it can be.
  [[nodiscard]] std::size_t pick(Random& random) const;
};

/// That of the `MemoryLimitError` that `action` throws, or 0.
std::size_t minimum_of(const std::function<void()>& action);

/// It also checks that the call, when it is refused, leaves the field as it was.
Limits limits_of(const Stencil& stencil, Trial trial);

/// It asks `plan`.
Limits limits_of(System system, Schedule schedule);

/// `system` under a limit that lets it stream a few layers at a time.
System streamed(System system, Schedule schedule);

/// Nothing if a staged trial kept to its limit and its depth, and streamed just when it had to.
std::string plan_mismatch(const Trial& trial, bool must_stream, const Outcome& outcome);

/// Cuts the sweeps of an exact trial to a few trips, as each of the many slabs takes time.
void shorten(Trial& trial);

/// Often 0, which leaves it to the library.
int random_depth(Random& random);

}  // namespace millrace::test::solvers

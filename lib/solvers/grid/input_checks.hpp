#pragma once

/// \file
/// What a call looks for in its input, before it changes the field. All ranks call these.

#include <optional>

#include "solvers/grid/sweeper.hpp"

namespace millrace::detail::grid {

/// Inspects the input, if the options or the windows call for that.
/// \throws ArgumentError, which names the first flawed cell, or AccessError.
void refuse_flaws(Rig& rig, Sweeper& sweeper);

/// Whether the problem is a built-in one that has no fixed border, and whose c may be zero.
bool may_lack_solution(Rig& rig);

/// What a solve must reach.
struct Goal {
  double tolerance = 0;
  /// Empty for a user's own.
  std::optional<Measure> measure;
};

/// For a problem that `may_lack_solution`.
/// \throws ArgumentError if c is zero, and the mean of f is too far from zero for `goal`.
void refuse_imbalance(Rig& rig, Sweeper& sweeper, const Goal& goal);

}  // namespace millrace::detail::grid

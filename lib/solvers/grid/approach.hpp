#pragma once

/// \file
/// Decides whether a call holds its field in the space's memory, or streams it.

#include <millrace/solvers/grid/plan.hpp>

#include "solvers/grid/sweeper.hpp"

namespace millrace::detail::grid {

/// All ranks call these, and take the same way.
/// \throws MemoryLimitError
GridPlan plan_call(Rig& rig, const Needs& needs);
/// \throws MemoryLimitError, AllocationError, ArgumentError
std::unique_ptr<Sweeper> open_sweeper(Rig& rig, const Needs& needs);

}  // namespace millrace::detail::grid

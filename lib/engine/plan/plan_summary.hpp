// Turns the planner's result into the `Plan` that users see.
#pragma once

#include <millrace/loops/plan.hpp>

#include "engine/plan/planner.hpp"

namespace millrace::detail {

/// The caller fills in the label.
Plan summarise(const JobPlan& plan);

}  // namespace millrace::detail

#pragma once

#include <millrace/pipeline/plan.hpp>

#include "pipeline/planner.hpp"

namespace millrace::detail {

/// What users see of a plan, but for its label.
Plan summarise(const JobPlan& plan);

}  // namespace millrace::detail

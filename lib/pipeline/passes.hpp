#pragma once

/// \file
/// Which stages of a chain run together.

#include <span>
#include <vector>

#include "pipeline/binders.hpp"
#include "pipeline/job.hpp"

namespace millrace::detail {

struct Passes {
  /// The stages that run as one job.
  std::vector<Interval> list;
  /// The scratch that several passes share, and that stays on the device as a whole.
  std::vector<JobArray> held;
  Index held_bytes = 0;
};

/// Makes each pass as long as fits the memory limit, unless shorter ones are faster. None goes on
/// into a stage that `begins` one. The uses of scratch that passes share become `held`, or are
/// written back.
/// \throws MemoryLimitError
Passes divide(const Context& context, const Instance& instance, std::span<Stage> stages,
              const std::vector<bool>& begins);

Survey survey_of(const Context& context, const Stage& stage);

/// Whether the stage has iterations, and a window that must be streamed.
bool streams(const Context& context, const Stage& stage);

}  // namespace millrace::detail

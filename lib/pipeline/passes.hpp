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
  /// The scratch that several passes share, which stays on the device as a whole.
  Index held_bytes = 0;
};

/// Makes each pass as long as fits the memory limit. None goes on into a stage that `begins` one.
/// It marks the uses of shared scratch as `held`.
/// \throws MemoryLimitError
Passes divide(const Context& context, const Instance& instance, std::span<Stage> stages,
              const std::vector<bool>& begins);

Survey survey_of(const Context& context, const Stage& stage);

/// Whether the stage has iterations, and a window that must be streamed.
bool streams(const Context& context, const Stage& stage);

}  // namespace millrace::detail

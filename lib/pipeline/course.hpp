#pragma once

#include <span>
#include <vector>

#include "pipeline/job_array.hpp"

namespace millrace::detail {

/// The way that the stages of a job take through their arrays.
struct Course {
  /// The stage with the most iterations, whose chunk users see.
  int lead = 0;
  /// For each stage, the loop index that is cut.
  std::vector<int> cuts;
  /// A stage that works across the way, as on the first or last row, runs all at once. Its cut is
  /// the index after its last, which has the one turn 0.
  std::vector<bool> is_one_turn;
  /// The lags that put all stages at the same place in the arrays that they share.
  std::vector<Index> offsets;
};

/// One for each index of the leading stage. The others go along with it as their arrays say.
std::vector<Course> courses(std::span<const Stage> stages, std::span<const JobArray> arrays);

}  // namespace millrace::detail

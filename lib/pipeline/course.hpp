#pragma once

#include <span>
#include <vector>

#include "pipeline/job_array.hpp"

namespace millrace::detail {

/// The way that the stages of a job take through their arrays.
struct Course {
  /// The stage whose chunk users see. It is one of those with the most iterations.
  int lead = 0;
  /// For each stage, the loop index that is cut.
  std::vector<int> cuts;
  /// A stage that works across the way, as on the first or last row, runs all at once. Its cut is
  /// the index after its last, which has the one turn 0.
  std::vector<bool> is_one_turn;
  /// The lags that put all stages at the same place in the arrays that they share.
  std::vector<Index> offsets;
  /// For each stage, the iterations along its cut that make one turn. A loop over a flat index
  /// takes a whole row in the turn in which a nest of loops advances its outer index by one.
  std::vector<Index> scales;

  /// How `member` moves through dimension `d` of its array in each turn, if it does so steadily.
  [[nodiscard]] std::optional<Rule> slide(const JobArray& array, const Member& member, int d) const;
};

/// One for each index of each stage that could lead. The others go along as their arrays say.
std::vector<Course> courses(std::span<const Stage> stages, std::span<const JobArray> arrays);

}  // namespace millrace::detail

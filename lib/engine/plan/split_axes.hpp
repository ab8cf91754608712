// Chooses the loop index along which each stage of a fused job is split into chunks.
#pragma once

#include <span>
#include <vector>

#include "engine/access/alias_group.hpp"

namespace millrace::detail {

/// The stages advance together in *layers*. A layer is one value of a stage's split index, such as
/// one plane of a 3D loop, or several values if the stage has a scale.
struct SplitAxes {
  /// The stage whose split index and chunk size users see. It is the largest one of its rank.
  int lead = 0;
  /// For each stage, the loop index that is split.
  std::vector<int> split_indices;
  /// A stage that does not move along the split dimension, such as a boundary loop on row 0, runs
  /// whole in one step. Its split index equals its rank, and so has the single value 0.
  std::vector<bool> runs_whole;
  /// For each stage, the lag in layers that aligns it with the others in the arrays they share.
  std::vector<Index> offsets;
  /// For each stage, the values of its split index in one layer. A loop over a flattened index
  /// needs a whole row to keep up with a loop over rows, or with the outer index of a 2D loop.
  std::vector<Index> scales;

  /// How `member` moves through dimension `d` of its group per layer, if its speed is constant.
  [[nodiscard]] std::optional<DimAccess> motion(const AliasGroup& group, const StageAccess& member,
                                                int d) const;
};

/// One candidate for each loop index of each stage that could be the lead. If some stage cannot
/// move as slowly as the lead, candidates with ever thicker layers follow that one.
std::vector<SplitAxes> candidate_axes(std::span<const Stage> stages,
                                      std::span<const AliasGroup> groups);

}  // namespace millrace::detail

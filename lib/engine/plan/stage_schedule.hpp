// Says which iterations each fused loop runs in each step, and which elements are live then.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "engine/plan/split_axes.hpp"

namespace millrace::detail {

/// In each step, every stage advances by one chunk of layers (see `SplitAxes`). A stage lags behind
/// the earlier ones until what it reads has been written, and what it overwrites has been read.
class StageSchedule {
 public:
  /// The chunk starts as the whole length, which gives one step.
  StageSchedule(std::span<const Stage> stages, std::span<const AliasGroup> groups, SplitAxes axes);

  [[nodiscard]] const SplitAxes& axes() const { return axes_; }
  /// The split index of the lead stage.
  [[nodiscard]] int split_index() const { return axes_.split_indices[axes_.lead]; }
  /// The values of that index in one layer. Users count a chunk in those values.
  [[nodiscard]] Index lead_scale() const { return axes_.scales[axes_.lead]; }
  /// The whole layers in so many values of that index, but at least one.
  [[nodiscard]] Index layers_in(Index iterations) const {
    return std::max<Index>(1, iterations / lead_scale());
  }
  /// The number of layers that the steps cover, lags included.
  [[nodiscard]] Index length() const { return span_.size(); }
  [[nodiscard]] Index chunk() const { return chunk_; }
  void set_chunk(Index chunk);
  [[nodiscard]] Index steps() const;

  /// The iterations of `stage` in the steps from `first` up to `end`.
  [[nodiscard]] Box range(int stage, Index first, Index end) const;

  /// The first step in which `stage` has iterations.
  [[nodiscard]] Index first_step(int stage) const;

  /// What is on the device during `step`: all that has been touched by then and will be touched
  /// from then on. So an element is live for consecutive steps, and is copied once each way.
  [[nodiscard]] Box live_box(const AliasGroup& group, Index step) const {
    return live_box(group, step, step + 1);
  }

  /// A bound on the size of `live_box`. Only a range function makes it visit the steps.
  struct Bound {
    Indices extents;
    /// Whether consecutive steps may hold the same element.
    bool overlaps;
  };
  [[nodiscard]] Bound bound(const AliasGroup& group) const;
  /// A host array with the extents of that bound and the strides of the group's frame.
  [[nodiscard]] StridedArray slab(const AliasGroup& group) const;

 private:
  /// The layers in which `stage` has iterations, before its lag is added.
  [[nodiscard]] Interval layers_of(int stage) const;
  /// The lag, in layers, that keeps the accesses of `later` behind those of `earlier`.
  [[nodiscard]] Index lag_behind(const AliasGroup& group, const StageAccess& later,
                                 const StageAccess& earlier) const;
  /// How `member` moves in dimension `d`, if at `speed`. A stage that runs whole matches any speed.
  [[nodiscard]] std::optional<DimAccess> at_speed(const AliasGroup& group,
                                                  const StageAccess& member, int d,
                                                  const DimAccess& speed) const;
  /// What is live in any of the steps from `first` up to `end`.
  [[nodiscard]] Box live_box(const AliasGroup& group, Index first, Index end) const;
  [[nodiscard]] Bound steady_bound(const AliasGroup& group) const;

  SplitAxes axes_;
  std::vector<Box> ranges_;
  std::vector<Index> lags_;
  Interval span_;
  Index chunk_ = 1;
};

}  // namespace millrace::detail

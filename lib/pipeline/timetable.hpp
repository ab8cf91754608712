// Says which iterations each fused loop runs in each step, and which elements are live then.
#pragma once

#include <span>
#include <vector>

#include "pipeline/course.hpp"

namespace millrace::detail {

/// In each step, every stage advances by one chunk of layers (see `SplitAxes`). A stage lags behind
/// the earlier ones until what it reads has been written, and what it overwrites has been read.
class Timetable {
 public:
  /// The chunk starts as the whole length, which gives one step.
  Timetable(std::span<const Stage> stages, std::span<const JobArray> groups, Course axes);

  [[nodiscard]] const Course& course() const { return axes_; }
  /// The split index of the lead stage.
  [[nodiscard]] int cut() const { return axes_.cuts[axes_.lead]; }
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
  [[nodiscard]] Box held(const JobArray& group, Index step) const {
    return held(group, step, step + 1);
  }

  /// A bound on the size of `live_box`. Only a range function makes it visit the steps.
  struct Bound {
    Indices extents;
    /// Whether consecutive steps may hold the same element.
    bool overlaps;
  };
  [[nodiscard]] Bound bound(const JobArray& group) const;
  /// A host array with the extents of that bound and the strides of the group's frame.
  [[nodiscard]] StridedArray slab(const JobArray& group) const;

 private:
  /// The layers in which `stage` has iterations, before its lag is added.
  [[nodiscard]] Interval layers_of(int stage) const;
  /// The lag, in layers, that keeps the accesses of `later` behind those of `earlier`.
  [[nodiscard]] Index lag_behind(const JobArray& group, const Member& later,
                                 const Member& earlier) const;
  /// How `member` moves in dimension `d`, if at `speed`. A stage that runs whole matches any speed.
  [[nodiscard]] std::optional<Rule> at_speed(const JobArray& group, const Member& member, int d,
                                             const Rule& speed) const;
  /// What is live in any of the steps from `first` up to `end`.
  [[nodiscard]] Box held(const JobArray& group, Index first, Index end) const;
  [[nodiscard]] Bound steady_bound(const JobArray& group) const;

  Course axes_;
  std::vector<Box> ranges_;
  std::vector<Index> lags_;
  Interval span_;
  Index chunk_ = 1;
};

}  // namespace millrace::detail

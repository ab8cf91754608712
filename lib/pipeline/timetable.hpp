#pragma once

#include <span>
#include <vector>

#include "pipeline/course.hpp"

namespace millrace::detail {

/// Which iterations each stage runs in each step, and what the arrays must hold for that.
///
/// Each stage advances along its own cut, a chunk of turns in each step. A stage lags behind the
/// earlier ones until what it reads has been written, and what it overwrites has been read.
class Timetable {
 public:
  /// The chunk starts as the whole length.
  Timetable(std::span<const Stage> stages, std::span<const JobArray> arrays, Course course);

  [[nodiscard]] const Course& course() const { return course_; }
  /// That of the leading stage.
  [[nodiscard]] int cut() const { return course_.cuts[course_.lead]; }
  /// The distance that the steps cover, lags included.
  [[nodiscard]] Index length() const { return span_.size(); }
  [[nodiscard]] Index chunk() const { return chunk_; }
  void set_chunk(Index chunk);
  [[nodiscard]] Index steps() const;

  /// The iterations of `stage` in the steps from `first` up to `end`.
  [[nodiscard]] Box range(int stage, Index first, Index end) const;

  /// The first step in which `stage` has any.
  [[nodiscard]] Index first_step(int stage) const;

  /// What is on the device during `step`: all that was touched by then and will be from then on.
  /// So an element is held for one unbroken run of steps, and crosses the link once each way.
  [[nodiscard]] Box held(const JobArray& array, Index step) const {
    return held(array, step, step + 1);
  }

  /// A bound on `held`, found without visiting the steps unless a member has an envelope.
  struct Bound {
    Indices extents;
    /// Whether consecutive steps may hold the same element.
    bool overlaps;
  };
  [[nodiscard]] Bound bound(const JobArray& array) const;
  /// The shape on the host of that bound.
  [[nodiscard]] StridedArray slab(const JobArray& array) const;

 private:
  /// The turns in which `stage` has iterations, before its lag.
  [[nodiscard]] Interval turns_of(int stage) const;
  [[nodiscard]] Index lag_behind(const JobArray& array, const Member& later,
                                 const Member& earlier) const;
  /// The rule of `member` in dimension `d`, if it keeps `pace`. A stage of one turn keeps any.
  [[nodiscard]] std::optional<Rule> at_pace(const JobArray& array, const Member& member, int d,
                                            const Rule& pace) const;
  /// What is held in any of the steps from `first` up to `end`.
  [[nodiscard]] Box held(const JobArray& array, Index first, Index end) const;
  [[nodiscard]] Bound steady_bound(const JobArray& array) const;

  Course course_;
  std::vector<Box> ranges_;
  std::vector<Index> lags_;
  Interval span_;
  Index chunk_ = 1;
};

}  // namespace millrace::detail

#pragma once

#include <span>
#include <vector>

#include "pipeline/job_array.hpp"

namespace millrace::detail {

/// Which iterations each stage runs in each step, and what the arrays must hold for that.
///
/// All stages advance along one loop index, a chunk in each step. A stage lags behind the earlier
/// ones until what it reads has been written, and what it overwrites has been read.
class Schedule {
 public:
  /// The chunk starts as the whole length.
  Schedule(std::span<const Stage> stages, std::span<const JobArray> arrays, int cut);

  [[nodiscard]] int cut() const { return cut_; }
  /// The distance that the steps cover, lags included.
  [[nodiscard]] Index length() const { return span_.size(); }
  [[nodiscard]] Index chunk() const { return chunk_; }
  void set_chunk(Index chunk);
  [[nodiscard]] Index steps() const;

  /// The iterations of `stage` in the steps from `first` up to `end`.
  [[nodiscard]] Box range(int stage, Index first, Index end) const;

  /// What is on the device during `step`: all that was touched by then and will be from then on.
  /// So an element is held for one unbroken run of steps, and crosses the link once each way.
  [[nodiscard]] Box held(const JobArray& array, Index step) const;

  /// A bound on `held`, found without visiting the steps.
  struct Bound {
    Indices extents;
    /// Whether consecutive steps may hold the same element.
    bool overlaps;
  };
  [[nodiscard]] Bound bound(const JobArray& array) const;

 private:
  [[nodiscard]] Index lag_behind(const JobArray& array, const Member& later,
                                 const Member& earlier) const;

  int cut_;
  std::vector<Box> ranges_;
  std::vector<Index> lags_;
  Interval span_;
  Index chunk_ = 1;
};

}  // namespace millrace::detail

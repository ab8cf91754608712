#pragma once

#include <span>
#include <vector>

#include "pipeline/job_array.hpp"

namespace millrace::detail {

/// The scratch arrays of a chain, and what becomes of one that several passes use: the device holds
/// all of it, or it returns to the host between them.
class SharedScratch {
 public:
  /// `is_resident` is empty if nothing streams.
  SharedScratch(std::span<const Stage> stages, const IsResident& is_resident);

  /// The numbers of the arrays that more than one of `passes` uses, the smallest array first.
  [[nodiscard]] std::vector<int> shared_by(std::span<const Interval> passes) const;

  /// Has the device hold these arrays and no others, and returns their bytes.
  Index hold(std::span<const int> arrays);
  [[nodiscard]] std::vector<JobArray> held() const;

  /// Adapts `stages` to running as a pass. They are those of the chain from number `first` on.
  void adapt(std::span<Stage> stages, Index first) const;

 private:
  struct Entry {
    JobArray array;
    /// From its first stage to its last.
    Interval stages;
    bool held = false;
  };

  bool streams_;
  std::size_t stage_count_;
  std::vector<Entry> entries_;
  /// For each stage, its uses of scratch arrays, as the numbers of the use and of the entry.
  std::vector<std::vector<std::pair<int, int>>> uses_;
};

}  // namespace millrace::detail

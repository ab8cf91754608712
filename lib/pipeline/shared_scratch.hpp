// Tracks which passes of a chain use each scratch array, and where it lives between them.
#pragma once

#include <span>
#include <vector>

#include "pipeline/job_array.hpp"

namespace millrace::detail {

/// Scratch that several passes use either stays whole on the device, or returns to the host.
class SharedScratch {
 public:
  /// `is_resident` is empty if nothing streams.
  SharedScratch(std::span<const Stage> stages, const IsResident& is_resident);

  /// The indices of the arrays that more than one of `passes` uses, the smallest array first.
  [[nodiscard]] std::vector<int> shared_by(std::span<const Interval> passes) const;

  /// Keeps exactly these arrays on the device, and returns their total size in bytes.
  Index hold(std::span<const int> groups);
  [[nodiscard]] std::vector<JobArray> held() const;

  /// Adjusts the scratch windows of a pass, whose `stages` start at index `first` of the chain.
  void adapt(std::span<Stage> stages, Index first) const;

 private:
  struct Entry {
    JobArray group;
    /// From its first stage to its last.
    Interval stages;
    bool kept = false;
  };

  bool streams_;
  std::size_t stage_count_;
  std::vector<Entry> entries_;
  /// For each stage, its windows on scratch, as pairs of a window's index and an entry's index.
  std::vector<std::vector<std::pair<int, int>>> uses_;
};

}  // namespace millrace::detail

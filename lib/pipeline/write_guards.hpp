#pragma once

#include <functional>
#include <vector>

#include "pipeline/planner.hpp"

namespace millrace::detail {

/// Finds the elements that a stage could write although its `only` lists them as `to`. A hash of
/// them is taken before and after the stage, and the two differ if it has written any.
///
/// Stages that read an array with no write to it in between share one pair of hashes.
class WriteGuards {
 public:
  /// `reader` is the member that is blamed for a change to `elements`.
  using Hash = std::function<void(const StridedArray& elements, const Member& reader)>;

  /// `memory` is the job's block.
  WriteGuards(const JobPlan& plan, std::size_t stages, std::byte* memory);

  void before(int stage, Index step, const Hash& hash) const { take(opened_[stage], step, hash); }
  void after(int stage, Index step, const Hash& hash) const { take(closed_[stage], step, hash); }

 private:
  struct Guard {
    std::size_t array;
    std::vector<const Member*> readers;
    /// Those in the same stage as the readers, which then have only one stage.
    std::vector<const Member*> writers;
  };

  void add(std::size_t array);
  void take(const std::vector<std::size_t>& guards, Index step, const Hash& hash) const;

  const JobPlan* plan_;
  std::byte* memory_;
  std::vector<Guard> guards_;
  /// For each stage, the guards that begin and that end with it.
  std::vector<std::vector<std::size_t>> opened_;
  std::vector<std::vector<std::size_t>> closed_;
};

}  // namespace millrace::detail

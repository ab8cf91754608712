// Detects writes through a window that `only` lists as `to`, by comparing checksums.
#pragma once

#include <functional>
#include <vector>

#include "engine/plan/planner.hpp"

namespace millrace::detail {

/// The elements are hashed before and after a stage whose window's type would let it write them.
/// Stages that read an array with no write to it in between share one pair of hashes.
class WriteChecksums {
 public:
  /// `reader` is the member that is blamed for a change to `elements`.
  using Hash = std::function<void(const StridedArray& elements, const StageAccess& reader)>;

  /// `memory` is the job's allocation.
  WriteChecksums(const JobPlan& plan, std::size_t stages, std::byte* memory);

  void before(int stage, Index step, const Hash& hash) const { apply(opened_[stage], step, hash); }
  void after(int stage, Index step, const Hash& hash) const { apply(closed_[stage], step, hash); }

 private:
  struct Guard {
    const AliasGroup* group;
    std::vector<const StageAccess*> readers;
    /// Writers in the readers' own stage, whose elements are exempt. Such a guard spans one stage.
    std::vector<const StageAccess*> writers;
  };

  void add(const AliasGroup& group);
  void apply(const std::vector<std::size_t>& guards, Index step, const Hash& hash) const;

  const JobPlan* plan_;
  std::byte* memory_;
  std::vector<Guard> guards_;
  /// For each stage, the guards that begin with it, and those that end with it.
  std::vector<std::vector<std::size_t>> opened_;
  std::vector<std::vector<std::size_t>> closed_;
};

}  // namespace millrace::detail

// Fills the buffers of scratch arrays, step by step, in a cache-blocked job on a CPU.
#pragma once

#include <span>
#include <vector>

#include "engine/run/job.hpp"
#include "engine/run/slot.hpp"

namespace millrace::detail {

/// An element enters its buffer with the value from the user's array. That load is skipped if a
/// stage is likely to assign every element, and can run again should it miss one.
class CachedScratch {
 public:
  /// `memory` is the job's allocation.
  CachedScratch(const FusedJob& job, const JobPlan& plan, std::byte* memory);

  /// Keeps the elements that the previous step shares with this one, and loads the new ones.
  void begin_step(Index step);

  /// If `checks` show that `stage` left elements unassigned whose load was skipped, loads them and
  /// returns true. The stage must then run again.
  [[nodiscard]] bool load_unassigned(int stage, Index step,
                                     std::span<const DeferredCheckResult> checks);

 private:
  void load(const AliasGroup& group, const Slot& slot, const BoxSet& boxes) const;

  const JobPlan* plan_;
  std::byte* memory_;
  Index threads_;
  /// For each alias group, the elements that are loaded as they enter the buffer.
  std::vector<BoxSet> loaded_;
  /// For each stage, the alias groups whose load is skipped because it should assign them.
  std::vector<std::vector<std::size_t>> skipped_;
};

}  // namespace millrace::detail

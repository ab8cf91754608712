#pragma once

#include <span>
#include <vector>

#include "pipeline/job.hpp"
#include "pipeline/slot.hpp"

namespace millrace::detail {

/// Keeps the buffers of a job's scratch filled while a CPU runs it in its cache.
///
/// An element enters a buffer with the host's value. Reading those is spared where a stage is
/// likely to assign them all, and can simply run again if it turns out to skip one.
class CachedScratch {
 public:
  /// `memory` is the job's block.
  CachedScratch(const Job& job, const JobPlan& plan, std::byte* memory);

  /// Carries over what the step before held too, and fetches what is new.
  void begin(Index step);

  /// If the `watches` of its launch show that `stage` has skipped elements that were not fetched,
  /// fetches them, and returns true: the stage must then run again.
  [[nodiscard]] bool fetch_skipped(int stage, Index step, std::span<const Watch> watches);

 private:
  [[nodiscard]] Slot slot(std::size_t array, Index step) const;
  void fetch(std::size_t array, const Slot& slot, const BoxSet& boxes) const;

  const JobPlan* plan_;
  std::byte* memory_;
  Index threads_;
  /// For each array, what is fetched as it enters the buffer.
  std::vector<BoxSet> fetched_;
  /// For each stage, the arrays whose promised elements it is trusted to assign.
  std::vector<std::vector<std::size_t>> trusted_;
};

}  // namespace millrace::detail

// Groups a sequence of loops into passes, and runs each streamed, cache-blocked or in place.
#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "engine/plan/plan_summary.hpp"
#include "loops/fusion.hpp"
#include "loops/scoped_mapping.hpp"

namespace millrace::detail {

/// One run of a loop or a chain. A *pass* is a range of consecutive loops that are fused.
class LoopSequence {
 public:
  /// A null loop is a barrier. At least one loop is not null.
  /// \throws ArgumentError, MemoryLimitError
  LoopSequence(ExecutorContext executor, std::span<const Loop* const> loops, RunMode mode);

  /// Call either `run` or `plans`, once. For a single loop, `reached` may be its
  /// `reached_mapped_ranges`.
  void run(const std::stop_token& stop, const std::vector<Interval>* reached = nullptr);
  [[nodiscard]] std::vector<Plan> plans();

 private:
  /// Each stage whose entry in `begins` is true starts a new pass.
  void find_passes(const std::vector<bool>& begins);
  /// Makes the job for a pass. Sets `mapping` if any of its data is or must be mapped, and finds
  /// the scratch arrays that need no upload.
  FusedJob make_job(const Interval& pass, std::optional<ScopedMapping>& mapping);
  [[nodiscard]] bool any_streams(const FusedJob& job) const;

  /// Its memory limit is reduced by the scratch that stays on the device.
  ExecutorContext executor_;
  RunMode mode_;
  AnyExecutionSpace instance_;
  std::vector<Stage> stages_;
  FusedPasses passes_;
  /// Locked while scratch is on the device, so that the executor's jobs keep to its limit together.
  std::unique_lock<std::recursive_mutex> lock_;
  std::unique_ptr<ScopedMapping> scratch_;
};

}  // namespace millrace::detail

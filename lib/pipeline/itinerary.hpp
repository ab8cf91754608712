// Groups a sequence of loops into passes, and runs each streamed, cache-blocked or in place.
#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "pipeline/lodging.hpp"
#include "pipeline/passes.hpp"
#include "pipeline/plan.hpp"

namespace millrace::detail {

/// One run of a loop or a chain. A *pass* is a range of consecutive loops that are fused.
class Itinerary {
 public:
  /// A null loop is a barrier. At least one loop is not null.
  /// \throws ArgumentError, MemoryLimitError
  Itinerary(Context executor, std::span<const Loop* const> loops, Purpose mode);

  /// Call either `run` or `plans`, once.
  void run(const std::stop_token& stop);
  [[nodiscard]] std::vector<Plan> plans();

 private:
  /// Each stage whose entry in `begins` is true starts a new pass.
  void find_passes(const std::vector<bool>& begins);
  /// Makes the job for a pass. Sets `mapping` if any of its data is or must be mapped, and finds
  /// the scratch arrays that need no upload.
  Job make_job(const Interval& pass, std::optional<Lodging>& mapping);
  [[nodiscard]] bool any_streams(const Job& job) const;

  /// Its memory limit is reduced by the scratch that stays on the device.
  Context executor_;
  Purpose mode_;
  Instance instance_;
  std::vector<Stage> stages_;
  Passes passes_;
  /// Locked while scratch is on the device, so that the executor's jobs keep to its limit together.
  std::unique_lock<std::recursive_mutex> lock_;
  std::unique_ptr<Lodging> scratch_;
};

}  // namespace millrace::detail

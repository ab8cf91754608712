#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "pipeline/held_scratch.hpp"
#include "pipeline/lodging.hpp"
#include "pipeline/passes.hpp"
#include "pipeline/plan.hpp"

namespace millrace::detail {

/// One run of a loop or a chain: its stages, their data in the table, and their passes.
class Itinerary {
 public:
  /// A null loop is a barrier, and at least one is not null.
  /// \throws ArgumentError, MemoryLimitError
  Itinerary(Context executor, std::span<const Loop* const> loops, Purpose purpose);

  /// Call one of the two, once.
  void run(const std::stop_token& stop);
  [[nodiscard]] std::vector<Plan> plans();

 private:
  /// A pass must begin with each stage that `begins` one.
  void find_passes(const std::vector<bool>& begins);
  /// Points the stages of a pass at what the table has of their data, if `lodging` is needed.
  /// Then finds which of their scratch need not be uploaded.
  Job lodge(const Interval& pass, std::optional<Lodging>& lodging);
  [[nodiscard]] bool any_streams(const Job& job) const;

  /// Its limit is what the shared scratch leaves to each pass.
  Context executor_;
  Purpose purpose_;
  Instance instance_;
  std::vector<Stage> stages_;
  Passes passes_;
  /// Taken while scratch is held, so that the copies of an executor keep to its limit together.
  std::unique_lock<std::recursive_mutex> turn_;
  std::optional<HeldScratch> scratch_;
};

}  // namespace millrace::detail

#pragma once

#include <list>
#include <span>
#include <vector>

#include "pipeline/lodging.hpp"
#include "pipeline/passes.hpp"
#include "runtime/agenda.hpp"

namespace millrace::detail {

/// One run of a loop or a chain: its stages, their data in the table, and their passes.
class Itinerary {
 public:
  /// A null loop is a barrier, and at least one is not null. The executor must outlive it.
  /// \throws ArgumentError, MemoryLimitError
  Itinerary(const Context& executor, std::span<const Loop* const> loops, Purpose purpose);

  void run(const std::stop_token& stop);
  /// One for each pass.
  [[nodiscard]] std::vector<Plan> plans() const;

 private:
  /// Keeps a stage apart from its neighbours where its windows do not tell all that it touches.
  void set_apart(std::span<const Stage> unlodged);
  [[nodiscard]] Job job(const Pass& pass, const std::stop_token& stop) const;
  void run_in_place(const Stage& stage) const;

  const Context* executor_;
  Instance instance_;
  std::vector<Stage> stages_;
  /// For each stage, whether a pass must begin with it.
  std::vector<bool> begins_;
  /// Held while scratch is, so that the copies of an executor keep to its limit together.
  std::unique_lock<std::recursive_mutex> turn_;
  std::list<Lodging> lodgings_;
  Passes passes_;
};

/// The host memory that loops may touch.
Claims claims_of(std::span<const Loop* const> loops);

/// Waits for the chains that were started on `executor`, or share memory with `loops`.
void wait_for_turn(const Context* executor, std::span<const Loop* const> loops);

}  // namespace millrace::detail

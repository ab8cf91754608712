// The work in one step of a planned job that streaming and cache blocking have in common.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/nested/nested_chunk.hpp"
#include "engine/plan/planner.hpp"

namespace millrace::detail {

/// The bit that stands for window number `use` of a stage. Only the first 32 windows have one.
inline AssignedWindows tag_of(int use) {
  return AssignedWindows{use < 32 ? 1U << static_cast<unsigned>(use) : 0U};
}

/// The memory that each window of a job points at during one step.
class StepBindings {
 public:
  /// `memory` is the job's allocation. `nested` is null unless the job has windows over structs.
  StepBindings(std::span<const Stage> stages, const JobPlan& plan, std::byte* memory, Index step,
               const NestedChunk* nested);

  [[nodiscard]] const Binding& of(const StageAccess& member) const {
    return bindings_[member.stage][member.use];
  }
  [[nodiscard]] bool has_work(int stage) const { return !range(stage).empty(); }
  void launch(int stage, std::span<DeferredCheckResult> checks = {}) const;
  /// Whether this thread is inside `launch`.
  static bool is_launching();

  /// The error for a stage's first access out of bounds, if it made one. The fault records of its
  /// windows start at `faults` and lie `stride` bytes apart.
  [[nodiscard]] std::optional<AccessError> error(int stage, const std::byte* faults,
                                                 Index stride) const;

 private:
  [[nodiscard]] Box range(int stage) const {
    return plan_->schedule.range(stage, step_, step_ + 1);
  }

  std::span<const Stage> stages_;
  const JobPlan* plan_;
  std::byte* memory_;
  Index step_;
  /// Indexed by stage, then by window.
  std::vector<std::vector<Binding>> bindings_;
};

/// Calls the user's progress callback, if there is one, once the steps up to `step` are complete.
void report_progress(const Options& options, std::span<const Stage> stages,
                     const StageSchedule& schedule, Index step);

void deliver_results(std::span<const Stage> stages, const BufferLayout& layout, std::byte* memory);

}  // namespace millrace::detail

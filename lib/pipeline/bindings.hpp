#pragma once

/// \file
/// What a planned job does in each step, whether it streams or stays in a CPU's cache.

#include <optional>
#include <span>
#include <vector>

#include "pipeline/load.hpp"
#include "pipeline/planner.hpp"

namespace millrace::detail {

/// The tag of a stage's use of this number. Only the first 32 have one.
inline Assigned tag_of(int use) {
  return Assigned{use < 32 ? 1U << static_cast<unsigned>(use) : 0U};
}

/// What every window of a job stands for during one step.
class Bindings {
 public:
  /// `memory` is the job's block. `load` is null unless the job has windows over structs.
  Bindings(std::span<const Stage> stages, const JobPlan& plan, std::byte* memory, Index step,
           const Load* load);

  [[nodiscard]] const Binding& of(const Member& member) const {
    return bindings_[member.stage][member.use];
  }
  [[nodiscard]] bool has_work(int stage) const { return !range(stage).empty(); }
  void launch(int stage, std::span<Watch> watches = {}) const;
  /// Whether this thread is inside `launch`.
  static bool is_launching();

  /// The first bad index of a stage, if any. Those of its uses lie from `faults`, `stride` bytes
  /// apart.
  [[nodiscard]] std::optional<AccessError> error(int stage, const std::byte* faults,
                                                 Index stride) const;

 private:
  [[nodiscard]] Box range(int stage) const {
    return plan_->timetable.range(stage, step_, step_ + 1);
  }

  std::span<const Stage> stages_;
  const JobPlan* plan_;
  std::byte* memory_;
  Index step_;
  /// For each use of each stage.
  std::vector<std::vector<Binding>> bindings_;
};

/// Tells the user, if asked to, that all up to `step` is done.
void report_progress(const Options& options, std::span<const Stage> stages,
                     const Timetable& timetable, Index step);

void deliver_results(std::span<const Stage> stages, const Layout& layout, std::byte* memory);

}  // namespace millrace::detail

// A stage: one loop of a job or a chain, with the windows in its body listed.
#pragma once

#include <millrace/core/error.hpp>
#include <millrace/loops/detail/launch/loop.hpp>
#include <span>
#include <string>
#include <vector>

namespace millrace::detail {

struct Stage {
  std::string label;
  Iterations iterations;
  /// The windows as the job treats them, after `only` and any mapping of their data are applied.
  std::vector<WindowUse> uses;
  ReductionStorage reduction_storage;
  /// The planner needs neither `loop` nor `captured`.
  const Loop* loop = nullptr;
  /// The same windows as `uses`, as the body holds them.
  std::vector<WindowUse> captured;
  /// The distinct millrace Views in the body.
  std::vector<ViewUse> views = {};  // NOLINT(readability-redundant-member-init): it may be omitted.
  /// A copy of the body copies the Views with these indices, in this order.
  std::vector<int> view_order = {};  // NOLINT(readability-redundant-member-init)
  /// The loop has no iterations. The stage has one, in which only the body's `final` runs.
  bool only_final = false;
  /// An earlier stage may write its CRS row offsets, so it cannot be planned until that has run.
  bool depends_on_row_offsets = false;
  /// Its body can reach memory without a window. This is only determined for stages of a chain.
  bool holds_plain_memory = false;
  /// Its body may reach the arrays of its windows, or mapped arrays, without a window.
  bool may_alias = false;
  /// Its body holds an `mr::unshared` value, through which it may write.
  bool holds_unshared = false;
};

/// Whether `use` is a window over structs that have a mapper.
inline bool has_structs(const WindowUse& use) {
  return use.is_bound() && use.spec->storage.nesting.type != nullptr;
}

/// If `use` writes the host side of a DualView, marks that side as modified.
void modify_dual_view(const WindowUse& use);

bool has_scratch(const Stage& stage);

/// If `use` is scratch, makes it an ordinary window, whose writes reach the host.
void demote_scratch(WindowUse& use);

Stage stage_of(const Loop& loop);

/// The CRS row offsets that the planner reads to find what the stage's windows touch.
std::vector<StridedArray> row_offsets_of(const Stage& stage);

/// A label for several stages, such as `flux | update` or `flux | 7 more | update`.
std::string label_of(std::span<const Stage> stages);

CancelledError cancellation(std::span<const Stage> stages);

}  // namespace millrace::detail

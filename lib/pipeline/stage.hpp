#pragma once

#include <millrace/core/error.hpp>
#include <millrace/pipeline/detail/loop.hpp>
#include <span>
#include <string>
#include <vector>

namespace millrace::detail {

/// A loop with its windows listed.
struct Stage {
  std::string label;
  Iterations iterations;
  /// As the job treats them: `only` and the table of mapped data have had their say.
  std::vector<Use> uses;
  Scratch scratch;
  /// Planning needs neither of these two.
  const Loop* loop = nullptr;
  /// The same windows as the body shows them.
  std::vector<Use> captured;
  /// The loop has no iterations. The stage has one, in which only the body's `final` runs.
  bool only_final = false;
  /// An earlier stage may write its row offsets, so it cannot be planned before its turn.
  bool has_late_offsets = false;
  /// Its body can reach memory without a window. This is only found out for the stages of a chain.
  bool holds_plain_memory = false;
  bool holds_unshared = false;
};

/// Whether it is a window over structs that have a mapper.
inline bool has_structs(const Use& use) {
  return use.is_bound() && use.declaration->storage.nesting.type != nullptr;
}

/// Tells a DualView that a loop is about to write its host side, if `use` does that.
void mark_dual_view(const Use& use);

bool has_scratch(const Stage& stage);

/// If `use` is scratch, makes it an ordinary window, whose writes reach the host.
void write_back(Use& use);

Stage stage_of(const Loop& loop);

/// The offsets of CRS rows, which the planner reads.
std::vector<StridedArray> offsets_of(const Stage& stage);

/// `flux | update`, or `flux | 7 more | update`.
std::string label_of(std::span<const Stage> stages);

CancelledError cancellation(std::span<const Stage> stages);

}  // namespace millrace::detail

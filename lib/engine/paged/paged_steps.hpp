// What a PlanRunner does differently when its buffers hold the spilled pages of Views.
#pragma once

#include <vector>

#include "engine/paged/redirected_loop.hpp"
#include "engine/run/slot.hpp"

namespace millrace::detail {

/// The job's windows are predictions, so a kernel may *stray* from them. Its table of redirects
/// therefore names the one valid copy of every element: in this step's slot, in an earlier slot
/// that is still being downloaded, or at its own address. A stray access is right as it is, but may
/// have come too late for a transfer under way, so the job ends there and writes back all its
/// slots.
///
/// For this to hold, the runner launches a step only once it has checked the one before, and frees
/// no slot while a kernel runs.
///
/// No table sees an access such as `(&u(i))[n]`. Every byte of a slot is a valid copy, and kernels
/// get addresses at which nothing is mapped around it. So such an access finds its element, or
/// faults.
class PagedSteps {
 public:
  /// `array_of_use` gives the index in `arrays` for each window of the job's one stage. `rules` has
  /// what applies to each array apart from its slots.
  /// \throws AllocationError
  PagedSteps(const JobPlan& plan, RedirectedLoop& loop, std::span<PagedArray> arrays,
             std::span<const std::size_t> array_of_use, std::vector<AccessRules> rules,
             Device& device);

  /// Hands the memory of the slots to the runner.
  [[nodiscard]] DeviceMemory::Block take_memory() { return std::move(memory_); }
  /// The parts of `copies` that are not discarded.
  [[nodiscard]] std::vector<Copy> uploads(const AliasGroup& group,
                                          std::span<const Copy> copies) const;
  /// Completes the slots of a step whose uploads are done, and copies the writable ones to their
  /// spare slots.
  void prepare(Queue& compute, std::byte* memory, Index step) const;
  /// Launches a step. The downloads of the steps from `oldest` on may be under way.
  void launch(Queue& compute, std::byte* memory, Index step, Index oldest);
  /// Takes in what the step, which is complete, has changed. Returns false if it has strayed.
  bool check(std::byte* memory, Index step);
  /// The parts of `copies` that a checked step has changed.
  [[nodiscard]] std::vector<Copy> downloads(const AliasGroup& group,
                                            std::span<const Copy> copies) const;

 private:
  struct Group {
    std::size_t array = 0;
    /// The addresses whose values must be uploaded, and those that must be downloaded.
    IntervalSet needed = {};
    IntervalSet changed = {};
    /// The address at which kernels reach each of its slots.
    std::vector<Index> slots = {};  // NOLINT(readability-redundant-member-init)
  };

  [[nodiscard]] std::size_t index_of(const AliasGroup& group) const {
    return &group - plan_->groups.data();
  }

  const JobPlan* plan_;
  RedirectedLoop* loop_;
  std::span<PagedArray> arrays_;
  std::vector<AccessRules> rules_;
  std::vector<Group> groups_;
  /// For each group, a flag for each piece of its slot that the last kernel has changed.
  PinnedPool::Allocation flags_;
  DeviceMemory::Block memory_;
};

/// Takes in the flags of a launch that is complete. An array with an unexpected access may have
/// been written anywhere, so none of it counts as discarded any more.
void note_unexpected_accesses(const RedirectedLoop& loop, std::span<PagedArray> arrays);

}  // namespace millrace::detail

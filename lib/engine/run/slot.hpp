// Computes one streamed array's device addresses and copies for one step.
#pragma once

#include <vector>

#include "backend/copy.hpp"
#include "engine/plan/planner.hpp"

namespace millrace::detail {

/// The part of an alias group's ring of buffers that one step uses. Boxes are in the group's frame.
class Slot {
 public:
  /// `group` is one of the groups of `plan`. `memory` is the job's allocation.
  Slot(const JobPlan& plan, const AliasGroup& group, std::byte* memory, Index step);

  /// Whether the step starts on memory that holds nothing yet.
  [[nodiscard]] bool fresh() const { return fresh_; }
  [[nodiscard]] std::byte* memory() const { return memory_; }
  /// Null unless writes are tracked.
  [[nodiscard]] std::byte* write_mask() const { return mask_; }
  [[nodiscard]] Index mask_bytes() const { return elements_.bounds().volume(); }

  /// The elements that are in the slot during this step.
  [[nodiscard]] const Box& live_box() const { return live_; }
  /// The same layout in the ring's spare slot.
  [[nodiscard]] Slot spare() const;

  /// The part of `boxes` that is in the slot in this step, and was not in the previous one.
  [[nodiscard]] BoxSet newly_live(const BoxSet& boxes, const Slot& previous) const;
  [[nodiscard]] std::vector<Copy> uploads(const BoxSet& boxes) const;
  /// The copies on the device of what the previous step shares with this one, and of its mask.
  [[nodiscard]] std::vector<Copy> carries(const Slot& previous) const;
  /// The copies to the host of what may have been written, and no later step needs.
  [[nodiscard]] std::vector<Copy> downloads(const Slot& next) const;

  /// The memory that the window of `member` points at in the iterations `range`.
  [[nodiscard]] Binding binding(const StageAccess& member, const Box& range) const;

  /// Where the elements of `box` lie in this slot.
  [[nodiscard]] StridedArray elements_of(Box box) const;
  [[nodiscard]] StridedArray mask_of(const StridedArray& elements) const;

 private:
  const AliasGroup* group_;
  const SlotRing* ring_;
  std::byte* spare_;
  Box live_;
  Indices origin_;
  bool fresh_;
  std::byte* memory_;
  std::byte* mask_;
  StridedArray elements_;
};

}  // namespace millrace::detail

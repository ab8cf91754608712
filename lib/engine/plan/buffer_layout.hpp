// Sizes a job's buffers, and lays them out in one allocation.
#pragma once

#include <span>
#include <vector>

#include "engine/plan/stage_schedule.hpp"

namespace millrace::detail {

/// The buffer of one alias group: a ring of equal slots, of which each step uses the next.
struct SlotRing {
  /// The extents of a slot.
  Indices capacity = {};
  /// Zero for a resident group.
  int slots = 0;
  /// One slot holds all that the job touches, so nothing is carried over and no slot is reused.
  bool whole = false;
  /// Whether consecutive steps may share elements, which are then carried from slot to slot.
  bool carries = false;
  Index offset = 0;
  Index slot_bytes = 0;
  /// A slot's write mask, with one byte for each element, follows its elements.
  bool has_write_mask = false;
  Index mask_offset = 0;
  /// One more slot follows the ring, for late uploads or comparisons, or on a CPU for overlapping
  /// moves.
  bool spare = false;

  [[nodiscard]] Index bytes() const;
};

/// Whether no extent is larger than that of `room`.
bool fits_within(const Indices& extents, const Indices& room);

/// The offsets of everything in a job's allocation.
struct BufferLayout {
  /// `depth` is the number of slots for each group that is transferred. It is 0 for a cache-blocked
  /// job, which needs no write masks.
  BufferLayout(std::span<const Stage> stages, std::span<const AliasGroup> groups,
               const StageSchedule& schedule, int depth);

  /// One for each alias group.
  std::vector<SlotRing> rings;
  /// For each stage, where its reduction or scan keeps its running value.
  std::vector<Index> reduction_offsets;
  /// The allocation starts with a `BoundsFault` and a dummy element for each window of each stage.
  Index first_fault = 0;
  Index fault_stride = 0;
  Index faults = 0;
  /// For each stage, the index of its first fault record.
  std::vector<Index> first_faults;
  Index bytes = 0;

  [[nodiscard]] Index fault_offset(int stage, int use = 0) const {
    return first_fault + ((first_faults[stage] + use) * fault_stride);
  }
};

}  // namespace millrace::detail

#pragma once

#include <span>
#include <vector>

#include "pipeline/timetable.hpp"

namespace millrace::detail {

/// An array's part of a job's device memory: slots that the steps use in turn.
struct Buffer {
  /// The extents of a slot.
  Indices capacity = {};
  /// None for a resident array.
  int slots = 0;
  /// One slot holds all that the job touches, so nothing is carried over and no slot is reused.
  bool whole = false;
  /// Whether elements may have to be carried from one slot to the next.
  bool carries = false;
  Index offset = 0;
  Index slot_bytes = 0;
  /// The marks of a slot follow its elements.
  bool has_marks = false;
  Index marks_offset = 0;
  /// One more slot follows, for promised elements that had to be fetched after all.
  bool spare = false;

  [[nodiscard]] Index bytes() const;
};

/// Whether no extent is larger than that of `room`.
bool fits_within(const Indices& extents, const Indices& room);

/// Where everything lies in the one block of device memory that a job uses.
struct Layout {
  /// `depth` is the number of slots for each array that travels. It is 0 for a job in a CPU's
  /// cache, which needs no marks.
  Layout(std::span<const Stage> stages, std::span<const JobArray> arrays,
         const Timetable& timetable, int depth);

  /// One for each array.
  std::vector<Buffer> buffers;
  /// One for each stage.
  std::vector<Index> scratch_offsets;
  /// The uses of all stages have a Fault and a dummy element each, in order. They come first.
  Index first_fault = 0;
  Index fault_stride = 0;
  Index faults = 0;
  /// For each stage, the number of its first Fault.
  std::vector<Index> first_faults;
  Index bytes = 0;

  /// The offset of the Fault of a use.
  [[nodiscard]] Index fault_of(int stage, int use = 0) const {
    return first_fault + ((first_faults[stage] + use) * fault_stride);
  }
};

}  // namespace millrace::detail

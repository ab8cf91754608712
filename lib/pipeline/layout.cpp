#include "pipeline/layout.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "runtime/backend.hpp"

namespace millrace::detail {
namespace {

/// Large slots are aligned for the link and the caches; small ones must not waste a small limit.
Index slot_alignment(const JobArray& array, Index slot_bytes) {
  return slot_bytes >= 4096 ? allocation_alignment : array.alignment;
}

Buffer sized(const JobArray& array, const Indices& capacity, int slots, bool streams) {
  const StridedArray slot = dense_like(array.frame, capacity, nullptr);
  // A flat slot is shifted, so that its addresses are aligned like the host's.
  const Index element_bytes = slot.bytes() + (array.flat ? array.alignment : 0);
  const Index mark_bytes = streams && array.has_marks() ? slot.bounds().volume() : 0;
  const Index bytes = saturate(element_bytes + mark_bytes);
  return {.capacity = capacity,
          .slots = slots,
          .slot_bytes = round_up(bytes, slot_alignment(array, bytes)),
          .has_marks = mark_bytes > 0,
          .marks_offset = element_bytes,
          .spare = streams && array.traffic.promiser >= 0};
}

Buffer buffer_for(const JobArray& array, const Timetable& timetable, int depth) {
  if (array.resident) return {};
  const Timetable::Bound bound = timetable.bound(array);
  if (array.periodic && !fits_within(bound.extents, array.frame.extents)) {
    return {.slots = 1, .slot_bytes = huge};  // A step would hold one element in two places.
  }
  // Carrying needs a second slot to carry into.
  const int slots = std::max(array.travels() ? depth : 1, bound.overlaps ? 2 : 1);
  Buffer sliding = sized(array, bound.extents, slots, depth > 0);
  sliding.carries = bound.overlaps;
  Buffer whole = sized(array, array.total.extents(), 1, depth > 0);
  whole.whole = true;
  return whole.bytes() <= sliding.bytes() ? whole : sliding;
}

}  // namespace

bool fits_within(const Indices& extents, const Indices& room) {
  return std::ranges::equal(extents, room, std::less_equal{});
}

Index Buffer::bytes() const { return saturating_product(slots + (spare ? 1 : 0), slot_bytes); }

Layout::Layout(std::span<const Stage> stages, std::span<const JobArray> arrays,
               const Timetable& timetable, int depth) {
  const auto reserve = [&](Index size, Index alignment) {
    const Index offset = round_up(bytes, alignment);
    bytes = saturate(offset + size);
    return offset;
  };

  std::size_t dummy_bytes = 1;
  std::size_t dummy_alignment = alignof(Fault);
  for (const Stage& stage : stages) {
    first_faults.push_back(faults);
    faults += std::ssize(stage.uses);
    for (const Use& use : stage.uses) {
      // A window over structs with a mapper has a real one stand in, however large.
      dummy_bytes = std::max(dummy_bytes, std::min<std::size_t>(use.element_bytes, 1U << 16U));
      dummy_alignment = std::max(dummy_alignment, use.alignment);
    }
  }
  const auto padded = [&](std::size_t size) {
    return round_up(static_cast<Index>(size), static_cast<Index>(dummy_alignment));
  };
  first_fault = padded(sizeof(Fault)) - Index{sizeof(Fault)};
  fault_stride = padded(sizeof(Fault)) + padded(dummy_bytes);
  reserve(faults * fault_stride, 1);

  for (const Stage& stage : stages) {
    scratch_offsets.push_back(reserve(static_cast<Index>(stage.scratch.bytes),
                                      static_cast<Index>(stage.scratch.alignment)));
  }
  for (const JobArray& array : arrays) {
    Buffer& buffer = buffers.emplace_back(buffer_for(array, timetable, depth));
    buffer.offset = reserve(buffer.bytes(), slot_alignment(array, buffer.slot_bytes));
  }
}

}  // namespace millrace::detail

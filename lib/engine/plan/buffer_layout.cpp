// Sizes a job's buffers, and lays them out in one allocation.
#include "engine/plan/buffer_layout.hpp"

#include <algorithm>

#include "backend/backend.hpp"
#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// Large slots are aligned for transfers and caches. Small ones must not waste a small limit.
Index slot_alignment(const AliasGroup& group, Index slot_bytes) {
  if (group.is_paged()) return group.page_bytes;
  return slot_bytes >= 4096 ? allocation_alignment : group.alignment;
}

SlotRing sized(const AliasGroup& group, const Indices& capacity, int slots, bool streams) {
  const StridedArray slot = dense_like(group.frame, capacity, nullptr);
  // A flat slot needs room to shift, so that its addresses are aligned like the host's.
  const Index element_bytes = slot.bytes() + (group.flat ? group.alignment : 0);
  const Index mask_bytes = streams && group.has_write_mask() ? slot.bounds().volume() : 0;
  const Index bytes = saturate(element_bytes + mask_bytes);
  return {.capacity = capacity,
          .slots = slots,
          .slot_bytes = round_up(bytes, slot_alignment(group, bytes)),
          .has_write_mask = mask_bytes > 0,
          .mask_offset = element_bytes,
          .spare = streams && group.transfers.first_writer >= 0};
}

/// A paged slot has no unused bytes, so that an address beyond its elements is not mapped.
SlotRing paged_ring(const AliasGroup& group, const StageSchedule& schedule, int depth) {
  Indices capacity = schedule.bound(group).extents;
  // The first element moves back by up to this much, to be aligned as in the array.
  const Index slack = group.elements_to_align(group.alignment) - 1;
  capacity[0] = round_up(capacity[0] + slack, group.elements_to_align(group.page_bytes));
  if (!fits_within(capacity, group.frame.extents)) return {.slots = 1, .slot_bytes = huge};
  SlotRing ring = sized(group, capacity, group.is_transferred() ? std::max(depth, 2) : 1, true);
  ring.carries = group.is_transferred();
  ring.spare = group.downloads();
  return ring;
}

SlotRing ring_for(const AliasGroup& group, const StageSchedule& schedule, int depth) {
  if (group.resident) return {};
  if (group.is_paged()) return paged_ring(group, schedule, depth);
  const StageSchedule::Bound bound = schedule.bound(group);
  if (group.periodic && !fits_within(bound.extents, group.frame.extents)) {
    return {.slots = 1, .slot_bytes = huge};  // A step would need one element twice.
  }
  // Elements that two steps share are copied from one slot to the next, which takes two slots.
  const int slots = std::max(group.is_transferred() ? depth : 1, bound.overlaps ? 2 : 1);
  SlotRing sliding = sized(group, bound.extents, slots, depth > 0);
  sliding.carries = bound.overlaps;
  SlotRing whole = sized(group, group.total.extents(), 1, depth > 0);
  whole.whole = true;
  return whole.bytes() <= sliding.bytes() ? whole : sliding;
}

}  // namespace

bool fits_within(const Indices& extents, const Indices& room) {
  return std::ranges::equal(extents, room, std::less_equal{});
}

Index SlotRing::bytes() const { return saturating_product(slots + (spare ? 1 : 0), slot_bytes); }

BufferLayout::BufferLayout(std::span<const Stage> stages, std::span<const AliasGroup> groups,
                           const StageSchedule& schedule, int depth) {
  const auto reserve = [&](Index size, Index alignment) {
    const Index offset = round_up(bytes, alignment);
    bytes = saturate(offset + size);
    return offset;
  };

  std::size_t dummy_bytes = 1;
  std::size_t dummy_alignment = alignof(BoundsFault);
  for (const Stage& stage : stages) {
    first_faults.push_back(faults);
    for (const WindowUse& use : stage.uses) {
      if (use.page_bytes != 0) continue;  // A prediction that fails is no fault.
      ++faults;
      // The dummy is capped, since a large struct with a mapper uses a real element in its place.
      dummy_bytes = std::max(dummy_bytes, std::min<std::size_t>(use.element_bytes, 1U << 16U));
      dummy_alignment = std::max(dummy_alignment, use.alignment);
    }
  }
  const auto padded = [&](std::size_t size) {
    return round_up(static_cast<Index>(size), static_cast<Index>(dummy_alignment));
  };
  first_fault = padded(sizeof(BoundsFault)) - Index{sizeof(BoundsFault)};
  fault_stride = padded(sizeof(BoundsFault)) + padded(dummy_bytes);
  reserve(faults * fault_stride, 1);

  for (const Stage& stage : stages) {
    reduction_offsets.push_back(reserve(static_cast<Index>(stage.reduction_storage.bytes),
                                        static_cast<Index>(stage.reduction_storage.alignment)));
  }
  for (const AliasGroup& group : groups) {
    SlotRing& ring = rings.emplace_back(ring_for(group, schedule, depth));
    ring.offset = reserve(ring.bytes(), slot_alignment(group, ring.slot_bytes));
  }
}

}  // namespace millrace::detail

// Computes one streamed array's device addresses and copies for one step.
#include "engine/run/slot.hpp"

#include <algorithm>
#include <millrace/core/error.hpp>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// Splits boxes where they wrap around `frame`, and calls `visit(piece, its host memory)` for each.
template <class Visit>
void for_each_piece(const BoxSet& boxes, const StridedArray& frame, const Visit& visit) {
  std::vector<Box> pending(boxes.begin(), boxes.end());
  for (std::size_t p = 0; p < pending.size(); ++p) {
    Box piece = pending[p];
    Box real;
    for (int d = 0; d < frame.rank; ++d) {
      const Index start = floor_div(piece[d].begin, frame.extents[d]) * frame.extents[d];
      const Index seam = start + frame.extents[d];
      if (piece[d].end > seam) {
        pending.emplace_back(piece)[d].begin = seam;
        piece[d].end = seam;
      }
      real[d] = {piece[d].begin - start, piece[d].end - start};
    }
    visit(piece, frame.section(real));
  }
}

/// What the step needs. For a paged group, the elements that come next fill the rest of the slot.
Box live_box_of(const JobPlan& plan, const AliasGroup& group, Index step) {
  Box live = plan.schedule.live_box(group, step);
  if (!group.is_paged() || live.empty()) return live;
  const Index capacity = plan.ring_of(group).capacity[0];
  const Index unit = group.elements_to_align(group.alignment);
  const bool ascends = group.members.front().pattern.dims[0].stride > 0;
  const Index first = std::clamp<Index>(
      ascends ? live[0].begin / unit * unit : round_up(live[0].end, unit) - capacity, 0,
      group.frame.extents[0] - capacity);
  live[0] = {first, first + capacity};
  return live;
}

}  // namespace

Slot::Slot(const JobPlan& plan, const AliasGroup& group, std::byte* memory, Index step)
    : group_(&group),
      ring_(&plan.ring_of(group)),
      spare_(memory + ring_->offset + (ring_->slots * ring_->slot_bytes)),
      live_(live_box_of(plan, group, step)),
      origin_(ring_->whole ? group.total.corner() : live_.corner()),
      fresh_(!ring_->whole || step == 0),
      memory_(memory + ring_->offset + ((step + ring_->slots) % ring_->slots * ring_->slot_bytes)),
      mask_(ring_->has_write_mask ? memory_ + ring_->mask_offset : nullptr),
      elements_(dense_like(group.frame, ring_->capacity, memory_)) {
  // The planner computed the capacity as a bound. If that were ever wrong, slots would overlap.
  if (!fits_within(live_.extents(), ring_->capacity)) {
    throw Error(
        "internal error: a chunk does not fit the buffer planned for it; please report this");
  }
  if (group.flat) {
    const Index address = group.frame.addresses().begin + (origin_[0] * group.frame.element_bytes);
    elements_.data += address % group.alignment;
  }
}

Slot Slot::spare() const {
  Slot other = *this;
  other.elements_.data += spare_ - memory_;
  other.memory_ = spare_;
  return other;
}

BoxSet Slot::newly_live(const BoxSet& boxes, const Slot& previous) const {
  return boxes.within(live_).without(previous.live_);
}

std::vector<Copy> Slot::uploads(const BoxSet& boxes) const {
  std::vector<Copy> copies;
  for_each_piece(boxes, group_->frame, [&](const Box& piece, const StridedArray& host) {
    copies.push_back(Copy::between(elements_of(piece), host));
  });
  return copies;
}

std::vector<Copy> Slot::carries(const Slot& previous) const {
  const Box common = intersection(live_, previous.live_);
  if (!ring_->carries || common.empty()) return {};
  const StridedArray to = elements_of(common);
  const StridedArray from = previous.elements_of(common);
  std::vector copies{Copy::between(to, from)};
  if (mask_ != nullptr) copies.push_back(Copy::between(mask_of(to), previous.mask_of(from)));
  return copies;
}

std::vector<Copy> Slot::downloads(const Slot& next) const {
  std::vector<Copy> copies;
  const TransferSets& transfers = group_->transfers;
  const BoxSet leaving = transfers.download.within(live_).without(next.live_);
  for_each_piece(leaving, group_->frame, [&](const Box& piece, const StridedArray& host) {
    const StridedArray from = elements_of(piece);
    copies.push_back(Copy::between(host, from, transfers.masked ? mask_of(from).data : nullptr));
  });
  return copies;
}

Binding Slot::binding(const StageAccess& member, const Box& range) const {
  const Box own = member.pattern.footprint(range);
  if (own.empty()) return {};
  const StridedArray part = elements_of(group_->footprint(member, range));
  const TransferSets& transfers = group_->transfers;
  const bool masked = mask_ != nullptr && (transfers.masked || &member - group_->members.data() ==
                                                                   transfers.first_writer);
  Binding binding{.box = own,
                  .data = part.data,
                  .strides = group_->flat ? member.pattern.array.strides : part.strides,
                  .write_mask = masked ? mask_of(part).data : nullptr};
  for (int d = 0; d < member.pattern.array.rank; ++d) {
    const Index period = member.pattern.array.extents[d];
    const Index first = own[d].begin - (floor_div(own[d].begin, period) * period);
    const Index end = first + std::min(own[d].size(), period);
    binding.box[d] = {first, std::min(end, period)};
    binding.wrapped[d] = end - binding.box[d].end;
  }
  return binding;
}

StridedArray Slot::elements_of(Box box) const {
  for (int d = 0; d < elements_.rank; ++d) {
    box[d] = {box[d].begin - origin_[d], box[d].end - origin_[d]};
  }
  return elements_.section(box);
}

StridedArray Slot::mask_of(const StridedArray& elements) const {
  StridedArray mask = elements;
  mask.data = mask_ + ((elements.data - elements_.data) / elements.element_bytes);
  mask.element_bytes = 1;
  for (Index& stride : mask.strides) stride /= elements.element_bytes;
  return mask;
}

}  // namespace millrace::detail

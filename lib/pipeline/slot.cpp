#include "pipeline/slot.hpp"

#include <algorithm>
#include <millrace/core/error.hpp>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// Cuts boxes where they wrap around `frame`, and calls `visit(piece, its memory on the host)`.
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

}  // namespace

Slot::Slot(const JobArray& array, const Buffer& buffer, const Timetable& timetable,
           std::byte* memory, Index step)
    : array_(&array),
      spare_(memory + buffer.offset + (buffer.slots * buffer.slot_bytes)),
      held_(timetable.held(array, step)),
      origin_(buffer.whole ? array.total.corner() : held_.corner()),
      fresh_(!buffer.whole || step == 0),
      memory_(memory + buffer.offset + ((step + buffer.slots) % buffer.slots * buffer.slot_bytes)),
      marks_(buffer.has_marks ? memory_ + buffer.marks_offset : nullptr),
      elements_(dense_like(array.frame, buffer.capacity, memory_)) {
  // The capacity is a bound worked out beforehand. Were it ever wrong, slots would overlap.
  if (!fits_within(held_.extents(), buffer.capacity)) {
    throw Error(
        "internal error: a chunk does not fit the buffer planned for it; please report this");
  }
  if (array.flat) {
    const Index address = array.frame.addresses().begin + (origin_[0] * array.frame.element_bytes);
    elements_.data += address % array.alignment;
  }
}

Slot Slot::spare() const {
  Slot other = *this;
  other.elements_.data += spare_ - memory_;
  other.memory_ = spare_;
  return other;
}

BoxSet Slot::newly_held(const BoxSet& boxes, const Slot& previous) const {
  return boxes.within(held_).without(previous.held_);
}

std::vector<Copy> Slot::uploads(const BoxSet& boxes) const {
  std::vector<Copy> copies;
  for_each_piece(boxes, array_->frame, [&](const Box& piece, const StridedArray& host) {
    copies.push_back(Copy::between(elements_of(piece), host));
  });
  return copies;
}

std::vector<Copy> Slot::carries(const Slot& previous) const {
  const Box common = intersection(held_, previous.held_);
  if (!fresh_ || common.empty()) return {};
  const StridedArray to = elements_of(common);
  const StridedArray from = previous.elements_of(common);
  std::vector copies{Copy::between(to, from)};
  if (marks_ != nullptr) copies.push_back(Copy::between(marks_of(to), previous.marks_of(from)));
  return copies;
}

std::vector<Copy> Slot::downloads(const Slot& next) const {
  std::vector<Copy> copies;
  const Traffic& traffic = array_->traffic;
  for_each_piece(
      traffic.returned.within(held_).without(next.held_), array_->frame,
      [&](const Box& piece, const StridedArray& host) {
        const StridedArray from = elements_of(piece);
        copies.push_back(Copy::between(host, from, traffic.marked ? marks_of(from).data : nullptr));
      });
  return copies;
}

Binding Slot::binding(const Member& member, const Box& range) const {
  const Box own = member.pattern.footprint(range);
  if (own.empty()) return {};
  const StridedArray part = elements_of(array_->footprint(member, range));
  const Traffic& traffic = array_->traffic;
  const bool marks =
      marks_ != nullptr && (traffic.marked || &member - array_->members.data() == traffic.promiser);
  Binding binding{.box = own,
                  .data = part.data,
                  .strides = array_->flat ? member.pattern.array.strides : part.strides,
                  .marks = marks ? marks_of(part).data : nullptr};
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

StridedArray Slot::marks_of(const StridedArray& elements) const {
  StridedArray marks = elements;
  marks.data = marks_ + ((elements.data - elements_.data) / elements.element_bytes);
  marks.element_bytes = 1;
  for (Index& stride : marks.strides) stride /= elements.element_bytes;
  return marks;
}

}  // namespace millrace::detail

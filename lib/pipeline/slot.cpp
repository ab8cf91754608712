#include "pipeline/slot.hpp"

#include <algorithm>
#include <millrace/core/error.hpp>

namespace millrace::detail {

Slot::Slot(const JobArray& array, const Buffer& buffer, const Schedule& schedule, std::byte* memory,
           Index step)
    : array_(&array),
      held_(schedule.held(array, step)),
      origin_(buffer.whole ? array.total.corner() : held_.corner()),
      fresh_(!buffer.whole || step == 0),
      memory_(memory + buffer.offset + ((step + buffer.slots) % buffer.slots * buffer.slot_bytes)),
      marks_(array.tracks_writes() ? memory_ + buffer.marks_offset : nullptr),
      elements_(dense_like(array.frame, buffer.capacity, memory_)) {
  // The capacity is a bound worked out beforehand. Were it ever wrong, slots would overlap.
  if (!std::ranges::equal(held_.extents(), buffer.capacity, std::less_equal{})) {
    throw Error(
        "internal error: a chunk does not fit the buffer planned for it; please report this");
  }
  if (array.flat) {
    const Index address = array.frame.addresses().begin + (origin_[0] * array.frame.element_bytes);
    elements_.data += address % array.alignment;
  }
}

std::vector<Copy> Slot::uploads(const Slot& previous) const {
  std::vector<Copy> copies;
  for (const Box& box : difference(held_, previous.held_)) {
    copies.push_back(Copy::between(elements_of(box), array_->frame.section(box)));
  }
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
  for (const Box& box : difference(intersection(held_, array_->written), next.held_)) {
    const StridedArray from = elements_of(box);
    copies.push_back(Copy::between(array_->frame.section(box), from,
                                   marks_ != nullptr ? marks_of(from).data : nullptr));
  }
  return copies;
}

Binding Slot::binding(const Member& member, const Box& range) const {
  const Box own = member.pattern.footprint(range);
  if (own.empty()) return {};
  const StridedArray part = elements_of(array_->footprint(member, range));
  return {.box = own,
          .data = part.data,
          .strides = array_->flat ? member.pattern.array.strides : part.strides,
          .marks = marks_ != nullptr ? marks_of(part).data : nullptr};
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

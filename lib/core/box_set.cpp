#include "core/box_set.hpp"

#include <algorithm>
#include <iterator>

#include "core/arithmetic.hpp"

namespace millrace::detail {

BoxSet::BoxSet(std::vector<Box> boxes) {
  std::ranges::sort(boxes, std::greater{}, &Box::volume);
  for (const Box& box : boxes) add(box);
}

Index BoxSet::volume() const {
  Index sum = 0;
  for (const Box& box : boxes_) sum = saturate(sum + box.volume());
  return sum;
}

void BoxSet::add(const Box& box) {
  if (box.empty()) return;
  // Boxes that grow, one around the other, would otherwise leave a sliver each.
  std::erase_if(boxes_, [&](const Box& own) { return intersection(own, box) == own; });
  BoxSet fresh;
  fresh.boxes_ = {box};
  std::ranges::copy(fresh.without(*this), std::back_inserter(boxes_));
}

void BoxSet::add(const BoxSet& other) {
  for (const Box& box : other) add(box);
}

BoxSet BoxSet::without(const Box& box) const {
  BoxSet rest;
  for (const Box& own : boxes_) {
    std::ranges::copy(difference(own, box), std::back_inserter(rest.boxes_));
  }
  return rest;
}

BoxSet BoxSet::without(const BoxSet& other) const {
  BoxSet rest = *this;
  for (const Box& box : other) rest = rest.without(box);
  return rest;
}

BoxSet BoxSet::within(const Box& box) const {
  BoxSet part;
  for (const Box& own : boxes_) {
    const Box common = intersection(own, box);
    if (!common.empty()) part.boxes_.push_back(common);
  }
  return part;
}

BoxSet BoxSet::rounded() const {
  Box all = Box::none();
  for (const Box& box : boxes_) all = hull(all, box);
  return all.volume() - volume() <= volume() / 16 ? BoxSet(all) : *this;
}

}  // namespace millrace::detail

// Set operations on boxes of indices and on sets of such boxes.
#include <algorithm>
#include <iterator>

#include "core/arithmetic.hpp"
#include "core/box_set.hpp"

namespace millrace::detail {

bool Box::empty() const { return std::ranges::any_of(sides, &Interval::empty); }

Index Box::volume() const {
  Index product = 1;
  for (const Interval& side : sides) product = saturating_product(product, side.size());
  return product;
}

Indices Box::corner() const {
  Indices result;
  std::ranges::transform(sides, result.begin(), &Interval::begin);
  return result;
}

Indices Box::extents() const {
  Indices result;
  std::ranges::transform(sides, result.begin(), &Interval::size);
  return result;
}

Box intersection(const Box& a, const Box& b) {
  Box result;
  for (int d = 0; d < max_rank; ++d) result[d] = a[d].within(b[d]);
  return result.empty() ? Box::none() : result;
}

Box hull(const Box& a, const Box& b) {
  if (a.empty()) return b;
  if (b.empty()) return a;
  Box result;
  for (int d = 0; d < max_rank; ++d) result[d] = hull_of(a[d], b[d]);
  return result;
}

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
  // Drop the boxes that `box` contains, or nested boxes would each leave a thin shell.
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
  for (Box own : boxes_) {
    const Box common = intersection(own, box);
    if (common.empty()) {
      rest.boxes_.push_back(own);
      continue;
    }
    for (int d = 0; d < max_rank; ++d) {
      for (const Interval slab :
           {Interval{own[d].begin, common[d].begin}, Interval{common[d].end, own[d].end}}) {
        if (!slab.empty()) rest.boxes_.emplace_back(own)[d] = slab;
      }
      own[d] = common[d];
    }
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

BoxSet BoxSet::coalesced() const {
  Box all = Box::none();
  for (const Box& box : boxes_) all = hull(all, box);
  return all.volume() - volume() <= volume() / 16 ? BoxSet(all) : *this;
}

}  // namespace millrace::detail

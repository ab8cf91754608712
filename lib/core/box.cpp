#include <algorithm>
#include <millrace/core/detail/box.hpp>

#include "core/arithmetic.hpp"

namespace millrace::detail {

bool Box::empty() const {
  return std::ranges::any_of(sides, [](const Interval& side) { return side.end <= side.begin; });
}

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
  for (int d = 0; d < max_rank; ++d) {
    result[d] = {std::max(a[d].begin, b[d].begin), std::min(a[d].end, b[d].end)};
  }
  return result.empty() ? Box::none() : result;
}

Box hull(const Box& a, const Box& b) {
  if (a.empty()) return b;
  if (b.empty()) return a;
  Box result;
  for (int d = 0; d < max_rank; ++d) {
    result[d] = {std::min(a[d].begin, b[d].begin), std::max(a[d].end, b[d].end)};
  }
  return result;
}

std::vector<Box> difference(Box a, const Box& b) {
  if (a.empty()) return {};
  const Box common = intersection(a, b);
  if (common.empty()) return {a};
  std::vector<Box> parts;
  for (int d = 0; d < max_rank; ++d) {
    for (const Interval slab :
         {Interval{a[d].begin, common[d].begin}, Interval{common[d].end, a[d].end}}) {
      if (slab.size() > 0) parts.emplace_back(a)[d] = slab;
    }
    a[d] = common[d];
  }
  return parts;
}

}  // namespace millrace::detail

#include "pipeline/pattern.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

Rule rule_for(const Dimension& dimension, const Halo& halo, Index extent) {
  if (dimension.kind == Dimension::Kind::whole) return {.reach = {0, extent}};
  if (dimension.kind == Dimension::Kind::fixed) {
    return {.reach = {saturate(dimension.begin), saturate(dimension.end)}};
  }
  const Index stride = saturate(dimension.mapping.stride);
  const Index offset = saturate(dimension.mapping.offset);
  return {.loop_index = dimension.loop_index,
          .stride = stride,
          .divisor = saturate(dimension.mapping.divisor),
          .reach = {saturate(offset - saturate(halo.below)),
                    saturate(offset + std::abs(stride) + saturate(halo.above))}};
}

}  // namespace

Interval Rule::over(const Box& range) const {
  const Interval turns = range[loop_index];
  const Index first = saturating_product(floor_div(turns.begin, divisor), stride);
  const Index last = saturating_product(floor_div(turns.end - 1, divisor), stride);
  return {std::min(first, last) + reach.begin, std::max(first, last) + reach.end};
}

Pattern::Pattern(const Declaration& declaration, int loop_rank) : array(declaration.storage.array) {
  const auto& dims = declaration.access.dims;
  const auto& halos = declaration.access.halo.list();
  for (int d = 0; d < array.rank; ++d) {
    const Dimension by_default = d < loop_rank ? follow(d) : whole();
    const Halo halo = halos.empty() ? Halo() : halos[halos.size() == 1 ? 0 : d];
    rules[d] = rule_for(d < std::ssize(dims) ? dims[d] : by_default, halo, array.extents[d]);
  }
}

Box Pattern::footprint(const Box& range) const {
  if (range.empty()) return Box::none();
  Box box;
  for (int d = 0; d < array.rank; ++d) box[d] = rules[d].over(range);
  return intersection(box, array.bounds());
}

}  // namespace millrace::detail

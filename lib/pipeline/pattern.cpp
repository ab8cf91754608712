#include "pipeline/pattern.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

Rule rule_for(const Dimension& dimension, const Halo& halo, Index extent) {
  if (dimension.kind == Dimension::Kind::whole) return {.reach = {0, extent}};
  if (dimension.kind == Dimension::Kind::fixed) {
    return {.reach = {saturate(dimension.begin), saturate(dimension.end)}, .wraps = halo.wraps};
  }
  if (dimension.kind == Dimension::Kind::ends) {
    return {.reach = {-saturate(dimension.end), saturate(dimension.end)}, .wraps = true};
  }
  if (dimension.function) {
    return {.loop_index = dimension.loop_index,
            .reach = {-saturate(halo.below), saturate(halo.above)},
            .wraps = halo.wraps};
  }
  const Index stride = saturate(dimension.mapping.stride);
  const Index offset = saturate(dimension.mapping.offset);
  return {.loop_index = dimension.loop_index,
          .stride = stride,
          .divisor = saturate(dimension.mapping.divisor),
          .reach = {saturate(offset - saturate(halo.below)),
                    saturate(offset + std::abs(stride) + saturate(halo.above))},
          .wraps = halo.wraps,
          .halo = {saturate(halo.below), saturate(halo.above)}};
}

}  // namespace

Interval Rule::over(const Box& range) const {
  const Interval turns = range[loop_index];
  if (envelope) {
    const Interval own = envelope->over(turns);
    return own.size() > 0 ? Interval{own.begin + reach.begin, own.end + reach.end} : Interval{};
  }
  const Index first = saturating_product(floor_div(turns.begin, divisor), stride);
  const Index last = saturating_product(floor_div(turns.end - 1, divisor), stride);
  return {std::min(first, last) + reach.begin, std::max(first, last) + reach.end};
}

Pattern::Pattern(const Declaration& declaration, const Iterations& iterations, Index blocks)
    : array(declaration.storage.array) {
  const auto& dims = declaration.access.dims;
  const auto& halos = declaration.access.halo.list();
  for (int d = 0; d < array.rank && !iterations.box.empty(); ++d) {
    const Dimension by_default = d < iterations.rank ? follow(d) : whole();
    const Dimension& dimension = d < std::ssize(dims) ? dims[d] : by_default;
    const Halo halo = halos.empty() ? Halo() : halos[halos.size() == 1 ? 0 : d];
    const Index extent = array.extents[d];
    Rule& rule = rules[d] = rule_for(dimension, halo, extent);
    // The user's indices start at the origin, and a pattern's at zero.
    if (dimension.kind == Dimension::Kind::follow || dimension.kind == Dimension::Kind::fixed) {
      const Index origin = saturate(declaration.storage.origin[d]);
      rule.reach = {saturate(rule.reach.begin - origin), saturate(rule.reach.end - origin)};
    }
    if (dimension.function) {
      rule.envelope = std::make_shared<const Envelope>(*dimension.function,
                                                       iterations.box[rule.loop_index], blocks);
    }
    if (!rule.wraps) continue;
    const Interval all = rule.over(iterations.box);
    rule.wraps = all.size() > 0 && !Interval{0, extent}.contains(all);
    // Several times around, it is better to keep all than to bring each element again.
    if (all.size() > 2 * extent) unwrap(d);
  }
}

Box Pattern::footprint(const Box& range) const {
  if (range.empty()) return Box::none();
  Box box;
  for (int d = 0; d < array.rank; ++d) {
    const Interval side = rules[d].over(range);
    box[d] = rules[d].wraps
                 ? side
                 : Interval{std::max<Index>(side.begin, 0), std::min(side.end, array.extents[d])};
    if (box[d].size() == 0) return Box::none();
  }
  return box;
}

void Pattern::unwrap(int d) {
  if (rules[d].wraps) rules[d] = {.reach = {0, array.extents[d]}};
}

Pattern Pattern::unwrapped() const {
  Pattern plain = *this;
  for (int d = 0; d < array.rank; ++d) plain.unwrap(d);
  return plain;
}

Pattern Pattern::without_halo() const {
  Pattern own = *this;
  for (Rule& rule : own.rules) {
    rule.reach = {rule.reach.begin + rule.halo[0], rule.reach.end - rule.halo[1]};
    rule.halo = {};
    rule.wraps = false;
  }
  return own;
}

}  // namespace millrace::detail

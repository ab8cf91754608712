// Works out which elements of a window's array a range of loop iterations touches.
#include "engine/access/access_pattern.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

DimAccess access_for(const Dimension& dimension, const Halo& halo, Index extent) {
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

RangeBounds::RangeBounds(const RangeFunction& function, const Interval& iterations, Index blocks)
    : first_(iterations.begin), block_(ceil_div(iterations.size(), blocks)) {
  for (Index begin = iterations.begin; begin < iterations.end; begin += block_) {
    const Interval touched = function.of(begin, std::min(begin + block_, iterations.end));
    so_far_.push_back({saturate(touched.begin), saturate(touched.end)});
  }
  to_come_ = so_far_;
  std::partial_sum(so_far_.begin(), so_far_.end(), so_far_.begin(), hull_of);
  std::partial_sum(to_come_.rbegin(), to_come_.rend(), to_come_.rbegin(), hull_of);
}

Interval RangeBounds::over(const Interval& iterations) const {
  const Interval& from_first = to_come_[(iterations.begin - first_) / block_];
  const Interval& to_last = so_far_[(iterations.end - 1 - first_) / block_];
  return {std::max(from_first.begin, to_last.begin), std::min(from_first.end, to_last.end)};
}

Interval DimAccess::over(const Box& range) const {
  const Interval iterations = range[loop_index];
  if (bounds) {
    const Interval own = bounds->over(iterations);
    return !own.empty() ? Interval{own.begin + reach.begin, own.end + reach.end} : Interval{};
  }
  const Index first = saturating_product(floor_div(iterations.begin, divisor), stride);
  const Index last = saturating_product(floor_div(iterations.end - 1, divisor), stride);
  return {std::min(first, last) + reach.begin, std::max(first, last) + reach.end};
}

AccessPattern::AccessPattern(const WindowSpec& spec, const Iterations& iterations, Index blocks)
    : array(spec.storage.array) {
  const auto& declared = spec.access.dims;
  const auto& halos = spec.access.halo.list();
  for (int d = 0; d < array.rank && !iterations.box.empty(); ++d) {
    const Dimension by_default = d < iterations.rank ? follow(d) : whole();
    const Dimension& dimension = d < std::ssize(declared) ? declared[d] : by_default;
    const Halo halo = halos.empty() ? Halo() : halos[halos.size() == 1 ? 0 : d];
    const Index extent = array.extents[d];
    DimAccess& dim = dims[d] = access_for(dimension, halo, extent);
    // The user's indices start at the origin, and a pattern's at zero.
    if (dimension.kind == Dimension::Kind::follow || dimension.kind == Dimension::Kind::fixed) {
      const Index origin = saturate(spec.storage.origin[d]);
      dim.reach = {saturate(dim.reach.begin - origin), saturate(dim.reach.end - origin)};
    }
    if (dimension.function) {
      dim.bounds = std::make_shared<const RangeBounds>(*dimension.function,
                                                       iterations.box[dim.loop_index], blocks);
    }
    if (!dim.wraps) continue;
    const Interval all = dim.over(iterations.box);
    dim.wraps = !all.empty() && !Interval{0, extent}.contains(all);
    // If the loop goes around the period more than twice, keeping all beats uploading it again.
    if (all.size() > 2 * extent) unwrap(d);
  }
}

Box AccessPattern::footprint(const Box& range) const {
  if (range.empty()) return Box::none();
  Box box;
  for (int d = 0; d < array.rank; ++d) {
    const Interval side = dims[d].over(range);
    box[d] = dims[d].wraps ? side : side.within({0, array.extents[d]});
    if (box[d].empty()) return Box::none();
  }
  return box;
}

bool AccessPattern::has_no_gaps() const {
  std::array<int, max_rank> followers = {};
  return std::ranges::all_of(dims, [&](const DimAccess& dim) {
    return !dim.bounds && (dim.stride == 0 || ++followers[dim.loop_index] == 1);
  });
}

void AccessPattern::unwrap(int d) {
  if (dims[d].wraps) dims[d] = {.reach = {0, array.extents[d]}};
}

AccessPattern AccessPattern::unwrapped() const {
  AccessPattern plain = *this;
  for (int d = 0; d < array.rank; ++d) plain.unwrap(d);
  return plain;
}

AccessPattern AccessPattern::without_halo() const {
  AccessPattern own = *this;
  for (DimAccess& dim : own.dims) {
    dim.reach = {dim.reach.begin + dim.halo[0], dim.reach.end - dim.halo[1]};
    dim.halo = {};
    dim.wraps = false;
  }
  return own;
}

}  // namespace millrace::detail

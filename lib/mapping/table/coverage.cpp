// Tests whether a union of strided arrays overlaps or contains another array.
#include "mapping/table/coverage.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "mapping/table/mapped_block.hpp"

namespace millrace::detail {
namespace {

/// Returns the largest divisor of `grain` that divides the offset of every element boundary too.
Index common_grain(Index grain, const StridedArray& array, Index origin) {
  grain = std::gcd(std::gcd(grain, array.element_bytes), address_of(array.data) - origin);
  return std::accumulate(array.strides.begin(), array.strides.end(), grain, std::gcd<Index, Index>);
}

}  // namespace

bool Coverage::overlaps(const StridedArray& array) const {
  return std::ranges::any_of(arrays_, [&](const auto& own) { return may_overlap(own, array); });
}

bool Coverage::contains(const StridedArray& array) const {
  const Interval range = array.addresses();
  const auto has_it_all = [&](const StridedArray& own) {
    if (own.run_bytes() == own.bytes()) return own.addresses().contains(range);
    return own == array || (!may_overlap_itself(own) && same_part_of(array, own, own));
  };
  if (std::ranges::any_of(arrays_, has_it_all)) return true;

  std::vector<StridedArray> near;
  Index bytes = 0;
  Index grain = common_grain(0, array, range.begin);
  for (const StridedArray& own : arrays_) {
    if (!may_overlap(own, array)) continue;
    near.push_back(own);
    bytes = saturate(bytes + own.bytes());
    grain = common_grain(grain, own, range.begin);
  }
  if (bytes < array.bytes() && !may_overlap_itself(array)) return false;

  // Keep a flag for each grain of the range. Set those of `array`, then clear those of the union.
  std::vector<char> lacking(range.size() / grain);
  const auto flag = [&](Index address) {
    return lacking.begin() + ((std::clamp(address, range.begin, range.end) - range.begin) / grain);
  };
  const auto paint = [&](const StridedArray& part, char value) {
    for_each_host_range(part, [&](Interval r) { std::fill(flag(r.begin), flag(r.end), value); });
  };
  paint(array, 1);
  for (const StridedArray& own : near) paint(own, 0);
  return std::memchr(lacking.data(), 1, lacking.size()) == nullptr;
}

}  // namespace millrace::detail

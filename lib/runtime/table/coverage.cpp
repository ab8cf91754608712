#include "runtime/table/coverage.hpp"

#include <algorithm>
#include <numeric>

#include "core/arithmetic.hpp"
#include "runtime/host/strided_copy.hpp"

namespace millrace::detail {
namespace {

/// The largest size that divides `grain`, and all distances from `origin` to the elements' ends.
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
    return own == array || (own.run_bytes() == own.bytes() && own.addresses().contains(range));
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

  // A bit for each grain of the range: set those that are sought, and clear those that are here.
  std::vector<bool> lacking(range.size() / grain);
  const auto paint = [&](const StridedArray& part, bool value) {
    for_each_run(Copy::between(part, part), [&](Index offset, Index, Index length) {
      const Index begin = address_of(part.data) + offset;
      const auto bit = [&](Index address) {
        return lacking.begin() +
               ((std::clamp(address, range.begin, range.end) - range.begin) / grain);
      };
      std::fill(bit(begin), bit(begin + length), value);
    });
  };
  paint(array, true);
  for (const StridedArray& own : near) paint(own, false);
  return std::ranges::find(lacking, true) == lacking.end();
}

}  // namespace millrace::detail

#include "pipeline/envelope.hpp"

#include <algorithm>
#include <numeric>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

Interval around(const Interval& a, const Interval& b) {
  if (a.size() == 0) return b;
  if (b.size() == 0) return a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

}  // namespace

Envelope::Envelope(const RangeFunction& function, const Interval& turns, Index blocks)
    : first_(turns.begin), block_(ceil_div(turns.size(), blocks)) {
  for (Index begin = turns.begin; begin < turns.end; begin += block_) {
    const Interval touched = function.of(begin, std::min(begin + block_, turns.end));
    so_far_.push_back({saturate(touched.begin), saturate(touched.end)});
  }
  to_come_ = so_far_;
  std::partial_sum(so_far_.begin(), so_far_.end(), so_far_.begin(), around);
  std::partial_sum(to_come_.rbegin(), to_come_.rend(), to_come_.rbegin(), around);
}

Interval Envelope::over(const Interval& turns) const {
  const Interval& from_first = to_come_[(turns.begin - first_) / block_];
  const Interval& to_last = so_far_[(turns.end - 1 - first_) / block_];
  return {std::max(from_first.begin, to_last.begin), std::min(from_first.end, to_last.end)};
}

}  // namespace millrace::detail

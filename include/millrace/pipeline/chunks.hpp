#pragma once

#include <algorithm>
#include <millrace/pipeline/detail/policy.hpp>
#include <ranges>

namespace millrace {
namespace detail {

/// From the number of a chunk to its policy.
template <class Policy>
struct NthChunk {
  Policy policy;
  Box all;
  Index size;

  Policy operator()(Index number) const {
    Box part = all;
    Interval& side = part[PolicyTraits<Policy>::outermost];
    side.begin += number * size;
    side.end = side.begin + std::min(size, side.size());
    return PolicyTraits<Policy>::part(policy, part);
  }
};

}  // namespace detail

/// The chunks of a count, a `RangePolicy` or an `MDRangePolicy`, as a sized random-access view of
/// policies. Each has `size` iterations along the outermost index, and the last has the rest.
/// \throws ArgumentError unless `size` is positive.
template <loop_range Range>
[[nodiscard]] auto chunks(const Range& range, Index size) {
  if constexpr (!std::is_class_v<Range>) {
    return chunks(Kokkos::RangePolicy<Kokkos::IndexType<Index>>(0, detail::turns(range)), size);
  } else {
    using Traits = detail::PolicyTraits<Range>;
    static_assert(!detail::is_league<Range>,
                  "millrace: a TeamPolicy has no first league rank, so its chunks are no policies");
    if (size < 1) throw ArgumentError("a chunk cannot have " + std::to_string(size) + " turns");
    const detail::Box all = Traits::iterations(range).box;
    const Index count = all.empty() ? 0 : ((all[Traits::outermost].size() - 1) / size) + 1;
    return std::views::iota(Index{0}, count) |
           std::views::transform(detail::NthChunk<Range>{range, all, size});
  }
}

}  // namespace millrace

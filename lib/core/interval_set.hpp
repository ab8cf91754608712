// A set of integers, such as addresses, stored as disjoint half-open intervals.
#pragma once

#include <map>
#include <millrace/core/detail/box.hpp>
#include <vector>

namespace millrace::detail {

class IntervalSet {
 public:
  void add(Interval range);
  void remove(Interval range);

  [[nodiscard]] bool empty() const { return ends_.empty(); }
  [[nodiscard]] bool overlaps(Interval range) const;
  /// Returns the parts of the set that lie inside `range`, in order.
  [[nodiscard]] std::vector<Interval> within(Interval range) const;
  /// The same, with adjacent parts joined.
  [[nodiscard]] std::vector<Interval> merged_within(Interval range) const;
  /// The parts of `range` that are not in the set.
  [[nodiscard]] std::vector<Interval> gaps_within(Interval range) const;
  [[nodiscard]] Index size_within(Interval range) const;

 private:
  /// Maps the begin of each interval to its end.
  using Ends = std::map<Index, Index>;

  [[nodiscard]] Ends::const_iterator first_ending_after(Index address) const;

  Ends ends_;
};

}  // namespace millrace::detail

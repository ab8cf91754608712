#pragma once

#include <map>
#include <millrace/core/detail/box.hpp>
#include <vector>

namespace millrace::detail {

/// A set of addresses.
class Ranges {
 public:
  void add(Interval range);
  void remove(Interval range);

  [[nodiscard]] bool empty() const { return ends_.empty(); }
  [[nodiscard]] bool meets(Interval range) const;
  /// Its parts inside `range`, in order.
  [[nodiscard]] std::vector<Interval> within(Interval range) const;

 private:
  /// Disjoint ranges, from begin to end.
  using Ends = std::map<Index, Index>;

  [[nodiscard]] Ends::const_iterator first_ending_after(Index address) const;

  Ends ends_;
};

}  // namespace millrace::detail

#pragma once

#include <map>
#include <millrace/core/detail/strided_array.hpp>
#include <vector>

namespace millrace::detail {

/// The parts of a block that a holder wanted back, but left to the last one to copy.
class Debt {
 public:
  void add(Interval range);
  void add(const StridedArray& section);
  /// Forgets what a copy has made the same on both sides.
  void settle(Interval range);
  void settle(const StridedArray& section);

  [[nodiscard]] bool empty() const { return ranges_.empty() && sections_.empty(); }
  /// Disjoint, from begin to end.
  [[nodiscard]] const std::map<Index, Index>& ranges() const { return ranges_; }
  [[nodiscard]] const std::vector<StridedArray>& sections() const { return sections_; }

 private:
  void remove(Interval range);

  std::map<Index, Index> ranges_;
  std::vector<StridedArray> sections_;
};

}  // namespace millrace::detail

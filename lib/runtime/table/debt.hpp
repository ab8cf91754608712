#pragma once

#include <millrace/core/detail/strided_array.hpp>
#include <vector>

#include "runtime/table/ranges.hpp"

namespace millrace::detail {

/// The parts of a block that a holder wanted back, but left to the last one to copy.
class Debt {
 public:
  void add(Interval range) { ranges_.add(range); }
  void add(const StridedArray& section);
  /// Forgets what a copy has made the same on both sides.
  void settle(const StridedArray& copied);

  [[nodiscard]] bool empty() const { return ranges_.empty() && sections_.empty(); }
  [[nodiscard]] const Ranges& ranges() const { return ranges_; }
  [[nodiscard]] const std::vector<StridedArray>& sections() const { return sections_; }

 private:
  Ranges ranges_;
  std::vector<StridedArray> sections_;
};

}  // namespace millrace::detail

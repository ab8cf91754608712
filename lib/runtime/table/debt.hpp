// The parts of a mapped block that still have to be copied back to the host.
#pragma once

#include <millrace/core/detail/strided_array.hpp>
#include <vector>

#include "runtime/table/ranges.hpp"

namespace millrace::detail {

/// If a region ends while another still maps the data, the copy waits until the last one ends.
class Debt {
 public:
  void add(Interval range) { ranges_.add(range); }
  void add(const StridedArray& section);
  /// Removes the bytes that a copy has made equal on the host and the device.
  void settle(const StridedArray& copied);

  [[nodiscard]] bool empty() const { return ranges_.empty() && sections_.empty(); }
  [[nodiscard]] const Ranges& ranges() const { return ranges_; }
  [[nodiscard]] const std::vector<StridedArray>& sections() const { return sections_; }

 private:
  Ranges ranges_;
  std::vector<StridedArray> sections_;
};

}  // namespace millrace::detail

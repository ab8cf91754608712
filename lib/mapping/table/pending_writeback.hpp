// The parts of a mapped block that still have to be copied back to the host.
#pragma once

#include <millrace/core/detail/strided_array.hpp>
#include <vector>

#include "core/interval_set.hpp"

namespace millrace::detail {

/// If a region ends while another still maps the data, the copy waits until the last one ends.
class PendingWriteback {
 public:
  void add(Interval range) { ranges_.add(range); }
  void add(const StridedArray& section);
  /// Removes the bytes that a copy has made equal on the host and the device.
  void remove(const StridedArray& copied);

  [[nodiscard]] bool empty() const { return ranges_.empty() && sections_.empty(); }
  [[nodiscard]] const IntervalSet& ranges() const { return ranges_; }
  [[nodiscard]] const std::vector<StridedArray>& sections() const { return sections_; }

 private:
  IntervalSet ranges_;
  std::vector<StridedArray> sections_;
};

}  // namespace millrace::detail

#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

namespace millrace {

class Executor;

/// What is on a device, and what has crossed its link, for each label.
struct Report {
  /// A call or a loop counts as one transfer, however it packs or cuts the data.
  struct Traffic {
    std::size_t bytes = 0;
    std::size_t transfers = 0;
  };

  struct Row {
    std::string label;
    /// What is mapped now.
    std::size_t present_bytes = 0;
    std::size_t present_blocks = 0;
    Traffic to_device;
    Traffic from_device;
  };

  /// Those with the most traffic come first.
  std::vector<Row> rows;

  /// The row of a label; all zeros if there is none.
  [[nodiscard]] Row operator[](const std::string& label) const;
  /// The sums over all rows.
  [[nodiscard]] Row total() const;
};

/// A table, with the first 100 rows in full.
std::ostream& operator<<(std::ostream& out, const Report& report);

/// The report for the device of `exec`. It covers all executors, and loops without one.
[[nodiscard]] Report report(const Executor& exec);

/// Forgets the traffic of that device so far.
void reset_report(const Executor& exec);

}  // namespace millrace

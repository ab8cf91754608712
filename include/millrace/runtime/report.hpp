#pragma once

/// \file
/// The report of a device's Views and mapped data, and of the transfers to and from it.

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

namespace millrace {

class Executor;

/// One row for each label.
struct Report {
  /// A call or a loop counts as one transfer, however it packs or splits the data.
  struct Traffic {
    std::size_t bytes = 0;
    std::size_t transfers = 0;
  };

  struct Row {
    std::string label;
    /// The data that is mapped now.
    std::size_t present_bytes = 0;
    std::size_t present_blocks = 0;
    Traffic to_device;
    Traffic from_device;
    /// The bytes of millrace Views that are now on the device, and that are now on the host.
    std::size_t resident_bytes = 0;
    std::size_t spilled_bytes = 0;
  };

  /// The rows with the most traffic come first.
  std::vector<Row> rows;

  /// The row of a label, or a row of zeros if there is none.
  [[nodiscard]] Row operator[](const std::string& label) const;
  /// The sums over all rows.
  [[nodiscard]] Row total() const;
};

/// Prints a table of the first 100 rows, and one line for the sum of the others.
std::ostream& operator<<(std::ostream& out, const Report& report);

/// The report for the device of `exec`. It covers all executors, and loops without one.
[[nodiscard]] Report report(const Executor& exec);
/// The report for the device of the default execution space.
[[nodiscard]] Report report();

/// Resets the transfer counts for the device of `exec`.
void reset_report(const Executor& exec);
void reset_report();

}  // namespace millrace

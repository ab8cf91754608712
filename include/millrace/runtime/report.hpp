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

  /// Loops on spilled Views that ran together, and so took those pages over the link once.
  struct Pass {
    /// The labels of the first and the last loop.
    std::string first;
    std::string last;
    std::size_t loops = 0;
    /// What kept the next loop out of the pass, such as "a reduction".
    std::string ended_by;
    /// How often such a pass has run, and the bytes that all those runs have moved.
    std::size_t runs = 0;
    std::size_t to_device_bytes = 0;
    std::size_t from_device_bytes = 0;
  };

  /// The traffic that a `discard` of a View would have saved, if each pass overwrites its values
  /// before it reads them. Only the program's author can tell whether that is so.
  struct Saving {
    std::string label;
    std::size_t bytes = 0;
  };

  /// In each of these lists, the most traffic comes first.
  std::vector<Row> rows;
  std::vector<Pass> passes = {};     // NOLINT(readability-redundant-member-init)
  std::vector<Saving> savings = {};  // NOLINT(readability-redundant-member-init)

  /// The row of a label, or a row of zeros if there is none.
  [[nodiscard]] Row operator[](const std::string& label) const;
  /// The sums over all rows.
  [[nodiscard]] Row total() const;
};

/// Prints a table of the first 100 rows, and one line for the sum of the others. The passes and
/// the largest savings follow.
std::ostream& operator<<(std::ostream& out, const Report& report);

/// The report for the device of `exec`. It covers all executors, and loops without one.
[[nodiscard]] Report report(const Executor& exec);
/// The report for the device of the default execution space.
[[nodiscard]] Report report();

/// Resets the transfer counts for the device of `exec`.
void reset_report(const Executor& exec);
void reset_report();

}  // namespace millrace

// Counts the transfers between host and device for each label, for `millrace::report`.
#pragma once

#include <map>
#include <millrace/core/index.hpp>
#include <millrace/runtime/report.hpp>
#include <mutex>
#include <string>
#include <string_view>

namespace millrace::detail {

using Rows = std::map<std::string, Report::Row, std::less<>>;

/// The bytes that one call or loop moves. It counts as one transfer for each label and direction.
class Tally {
 public:
  void add(std::string_view label, bool to_device, Index bytes);
  [[nodiscard]] const Rows& rows() const { return rows_; }

 private:
  Rows rows_;
};

/// The sums over all calls and loops on a device. Any thread may use it.
class Ledger {
 public:
  void add(const Tally& call);
  void clear();
  [[nodiscard]] Rows rows() const;

 private:
  mutable std::mutex mutex_;
  Rows rows_;
};

/// Returns the rows as a report, with the most traffic first.
Report report_of(const Rows& rows);

}  // namespace millrace::detail

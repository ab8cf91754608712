// Counts the transfers between host and device for each label, for `millrace::report`.
#pragma once

#include <map>
#include <millrace/core/index.hpp>
#include <millrace/runtime/report.hpp>
#include <mutex>
#include <string>
#include <string_view>

namespace millrace::detail {

using StatsByLabel = std::map<std::string, Report::Row, std::less<>>;

/// The bytes that one call or loop moves. It counts as one transfer for each label and direction.
class CallTransferStats {
 public:
  void add(std::string_view label, bool to_device, Index bytes);
  [[nodiscard]] const StatsByLabel& rows() const { return rows_; }

 private:
  StatsByLabel rows_;
};

/// The sums over all calls and loops on a device. Any thread may use it.
class DeviceTransferStats {
 public:
  void add(const CallTransferStats& call);
  void clear();
  [[nodiscard]] StatsByLabel rows() const;

 private:
  mutable std::mutex mutex_;
  StatsByLabel rows_;
};

/// Returns the rows as a report, with the most traffic first.
Report make_report(const StatsByLabel& rows);

}  // namespace millrace::detail

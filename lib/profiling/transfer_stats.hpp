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
  /// Counts a run of a pass, which has moved `call`.
  void add_pass(const std::string& first, const std::string& last, std::size_t loops,
                const std::string& ended_by, const CallTransferStats& call);
  void add_passes_to(Report& report) const;
  void clear();
  [[nodiscard]] StatsByLabel rows() const;

 private:
  mutable std::mutex mutex_;
  StatsByLabel rows_;
  std::map<std::tuple<std::string, std::string, std::size_t, std::string>, Report::Pass> passes_;
  std::map<std::string, std::size_t> savings_;
};

/// Returns the rows as a report, with the most traffic first.
Report make_report(const StatsByLabel& rows);

}  // namespace millrace::detail

#pragma once

#include <map>
#include <millrace/core/index.hpp>
#include <millrace/runtime/report.hpp>
#include <mutex>
#include <string>
#include <string_view>

namespace millrace::detail {

using Rows = std::map<std::string, Report::Row, std::less<>>;

/// The bytes that one call or loop moves for each label.
class Tally {
 public:
  void add(std::string_view label, bool up, Index bytes);
  [[nodiscard]] const Rows& rows() const { return rows_; }

 private:
  Rows rows_;
};

/// The traffic of a device.
class Ledger {
 public:
  void add(const Tally& tally);
  void clear();
  [[nodiscard]] Rows rows() const;

 private:
  mutable std::mutex mutex_;
  Rows rows_;
};

/// The rows, with the most traffic first.
Report report_of(const Rows& rows);

}  // namespace millrace::detail

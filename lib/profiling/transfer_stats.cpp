// Sums the transfer statistics of a device, and sorts and prints its Report.
#include "profiling/transfer_stats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <ostream>
#include <span>

namespace millrace {
namespace {

/// A program that numbers its labels must not make the statistics grow without bound.
constexpr std::size_t most_labels = 10000;
constexpr std::size_t most_printed = 100;
constexpr std::size_t most_savings = 10;

void add_to(Report::Row& sum, const Report::Row& row) {
  sum.present_bytes += row.present_bytes;
  sum.present_blocks += row.present_blocks;
  sum.resident_bytes += row.resident_bytes;
  sum.spilled_bytes += row.spilled_bytes;
  sum.to_device.bytes += row.to_device.bytes;
  sum.to_device.transfers += row.to_device.transfers;
  sum.from_device.bytes += row.from_device.bytes;
  sum.from_device.transfers += row.from_device.transfers;
}

void print_row(std::ostream& out, const Report::Row& row, bool has_views) {
  using detail::format_bytes;
  if (has_views) {
    out << fmt::format("{:>11} {:>11} ", format_bytes(row.resident_bytes),
                       format_bytes(row.spilled_bytes));
  }
  out << fmt::format("{:>11} {:>8} {:>11} {:>9} {:>11} {:>9}  {}\n",
                     format_bytes(row.present_bytes), row.present_blocks,
                     format_bytes(row.to_device.bytes), row.to_device.transfers,
                     format_bytes(row.from_device.bytes), row.from_device.transfers, row.label);
}

template <class T>
std::span<const T> first_of(const std::vector<T>& all, std::size_t most) {
  return {all.data(), std::min(all.size(), most)};
}

void print_passes(std::ostream& out, const Report& report) {
  using detail::format_bytes;
  if (!report.passes.empty()) out << "\n       runs    loops   to device from device  pass\n";
  for (const Report::Pass& pass : first_of(report.passes, most_printed)) {
    const std::string last = pass.loops > 1 ? " to " + detail::named("loop", pass.last) : "";
    out << fmt::format("{:>11} {:>8} {:>11} {:>11}  {}{}; ended by {}\n", pass.runs, pass.loops,
                       format_bytes(pass.to_device_bytes), format_bytes(pass.from_device_bytes),
                       detail::named("loop", pass.first), last, pass.ended_by);
  }
  if (report.savings.empty()) return;
  out << "\nIf a pass overwrites one of these Views before it reads it, mr::discard would save:\n";
  for (const Report::Saving& saving : first_of(report.savings, most_savings))
    out << fmt::format("{:>11}  {}\n", format_bytes(saving.bytes), saving.label);
}

}  // namespace

Report::Row Report::operator[](const std::string& label) const {
  const auto found = std::ranges::find(rows, label, &Row::label);
  return found != rows.end() ? *found : Row{};
}

Report::Row Report::total() const {
  Row sum;
  for (const Row& row : rows) add_to(sum, row);
  return sum;
}

std::ostream& operator<<(std::ostream& out, const Report& report) {
  const Report::Row all = report.total();
  const bool has_views = all.resident_bytes + all.spilled_bytes > 0;
  if (has_views) out << "   resident     spilled ";
  out << "    present   blocks   to device transfers from device transfers  label\n";
  Report::Row rest;
  for (std::size_t r = 0; r < report.rows.size(); ++r) {
    r < most_printed ? print_row(out, report.rows[r], has_views) : add_to(rest, report.rows[r]);
  }
  if (report.rows.size() > most_printed) {
    rest.label = fmt::format("({} more)", report.rows.size() - most_printed);
    print_row(out, rest, has_views);
  }
  print_passes(out, report);
  return out;
}

namespace detail {

void CallTransferStats::add(std::string_view label, bool to_device, Index bytes) {
  auto row = rows_.find(label);
  if (row == rows_.end()) row = rows_.emplace(label, Report::Row{}).first;
  Report::Traffic& traffic = to_device ? row->second.to_device : row->second.from_device;
  traffic.bytes += bytes;
  traffic.transfers = 1;
}

void DeviceTransferStats::add(const CallTransferStats& call) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [label, row] : call.rows()) {
    const bool has_room = rows_.size() < most_labels || rows_.contains(label);
    add_to(has_room ? rows_[label] : rows_["(other labels)"], row);
  }
}

void DeviceTransferStats::add_pass(const std::string& first, const std::string& last,
                                   std::size_t loops, const std::string& ended_by,
                                   const CallTransferStats& call) {
  const std::scoped_lock lock(mutex_);
  const std::tuple key(first, last, loops, ended_by);
  if (passes_.size() >= most_labels && !passes_.contains(key)) return;
  Report::Pass& pass =
      passes_.try_emplace(key, Report::Pass{first, last, loops, ended_by}).first->second;
  ++pass.runs;
  for (const auto& [label, row] : call.rows()) {
    pass.to_device_bytes += row.to_device.bytes;
    pass.from_device_bytes += row.from_device.bytes;
    // What a single loop writes is for a later one, and what no loop changes must be kept.
    if (loops > 1 && row.from_device.bytes > 0 && savings_.size() < most_labels)
      savings_[label] += row.to_device.bytes + row.from_device.bytes;
  }
}

void DeviceTransferStats::add_passes_to(Report& report) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, pass] : passes_) report.passes.push_back(pass);
  for (const auto& [label, bytes] : savings_)
    report.savings.push_back({label.empty() ? "(no label)" : label, bytes});
  std::ranges::sort(report.passes, {}, [](const Report::Pass& pass) {
    return std::tuple(~(pass.to_device_bytes + pass.from_device_bytes), ~pass.loops,
                      std::string_view(pass.first), std::string_view(pass.ended_by));
  });
  std::ranges::sort(report.savings, {}, [](const Report::Saving& saving) {
    return std::pair(~saving.bytes, std::string_view(saving.label));
  });
}

void DeviceTransferStats::clear() {
  const std::scoped_lock lock(mutex_);
  passes_.clear();
  savings_.clear();
  rows_.clear();
}

StatsByLabel DeviceTransferStats::rows() const {
  const std::scoped_lock lock(mutex_);
  return rows_;
}

Report make_report(const StatsByLabel& rows) {
  Report report;
  for (const auto& [label, row] : rows) {
    report.rows.emplace_back(row).label = label.empty() ? "(no label)" : label;
  }
  std::ranges::sort(report.rows, {}, [](const Report::Row& row) {
    return std::tuple(~(row.to_device.bytes + row.from_device.bytes), ~row.present_bytes,
                      std::string_view(row.label));
  });
  return report;
}

}  // namespace detail
}  // namespace millrace

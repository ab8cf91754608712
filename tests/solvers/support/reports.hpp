// Helps to compare the reports of two solves.
#pragma once

#include <millrace/solvers/options.hpp>
#include <sstream>
#include <string>

namespace millrace::test::solvers {

/// All that a report tells but the seconds, to the last bit.
inline std::string text_without_seconds(const SolveReport& report) {
  std::ostringstream text;
  text.precision(17);
  text << to_string(report.status) << " at " << report.sweeps << " with " << report.measure << ", "
       << report.discarded_sweeps << " discarded" << (report.fell_back ? ", fell back" : "")
       << (report.stalled ? ", stalled" : "");
  for (const Check& check : report.history) text << "; " << check.sweeps << ": " << check.measure;
  return text.str();
}

/// Whether it ended for another reason than `stop` or `max_seconds`.
inline bool is_final(const SolveReport& report, const SolveOptions& options) {
  if (report.status == Status::limit) return report.stalled || report.sweeps == options.max_sweeps;
  return report.status != Status::cancelled;
}

}  // namespace millrace::test::solvers

#pragma once

#include <millrace/solvers/report.hpp>
#include <sstream>
#include <string>

namespace millrace::test::solvers {

/// All that a report tells but the seconds, to the last bit.
inline std::string timeless(const SolveReport& report) {
  std::ostringstream text;
  text.precision(17);
  text << to_string(report.status) << " at " << report.sweeps << " with " << report.measure << ", "
       << report.discarded_sweeps << " discarded" << (report.fell_back ? ", fell back" : "")
       << (report.stalled ? ", stalled" : "");
  for (const Check& check : report.history) text << "; " << check.sweeps << ": " << check.measure;
  return text.str();
}

}  // namespace millrace::test::solvers

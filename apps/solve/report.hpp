// Prints the result of millrace-solve as text or as JSON, and its history as CSV.
#pragma once

#include <string>
#include <vector>

#include "solve/method_selection.hpp"

namespace millrace::linear {

struct Results {
  Outcome chosen;
  /// Under `--compare`, one outcome for each schedule, without its x. Otherwise it is empty.
  std::vector<Outcome> compared;
  Statistics statistics;
  double read_seconds = 0;
};

void print_report(const Settings& settings, const Matrix& a, const Results& results);

std::string history_csv(const SolveReport& report);

/// Returns a message that says why a solve has not converged, and what might help.
std::string explain_failure(const Settings& settings, const Matrix& a, const Outcome& outcome);

}  // namespace millrace::linear

#pragma once

#include <string>
#include <vector>

#include "solve/strategy.hpp"

namespace millrace::linear {

/// All that a run has found.
struct Results {
  Outcome chosen;
  /// Empty, or one for each schedule in their order, without x.
  std::vector<Outcome> compared;
  Statistics statistics;
  double read_seconds = 0;
};

/// Prints to standard output, for people or as JSON.
void print_report(const Settings& settings, const Matrix& a, const Results& results);

std::string history_csv(const SolveReport& report);

/// Why a solve has not converged, and what might help.
std::string explain_failure(const Settings& settings, const Matrix& a, const Outcome& outcome);

}  // namespace millrace::linear

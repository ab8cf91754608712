// A progress bar on standard error, which erases itself when it is destroyed.
#pragma once

#include <chrono>
#include <millrace/solvers/options.hpp>

namespace millrace::apps {

class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// Returns whether standard error is a terminal.
  static bool is_enabled();

  /// Redraws the bar, at most ten times a second.
  void show(double fraction);

 private:
  std::chrono::steady_clock::time_point last_drawn_;
  bool drawn_ = false;
};

/// Returns a solver's observer that shows the larger of two fractions: the sweeps done out of the
/// limit, and the digits gained out of those that the tolerance asks for.
std::function<void(const Check&)> progress_observer(ProgressBar& bar, const SolveOptions& options);

}  // namespace millrace::apps

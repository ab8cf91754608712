#pragma once

#include <chrono>
#include <millrace/solvers/options.hpp>

namespace millrace::apps {

/// A line on standard error that shows how far a job is. It erases itself.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// Whether standard error is a terminal.
  static bool wanted();

  /// Redraws at most ten times a second.
  void show(double fraction);

 private:
  std::chrono::steady_clock::time_point last_drawn_;
  bool drawn_ = false;
};

/// An observer that shows the way to the sweep limit, or that to the tolerance in digits, whichever
/// is further.
std::function<void(const Check&)> progress_on(ProgressBar& bar, const SolveOptions& options);

}  // namespace millrace::apps

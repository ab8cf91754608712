#pragma once

#include <chrono>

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

}  // namespace millrace::apps

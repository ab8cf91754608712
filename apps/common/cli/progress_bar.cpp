// Draws the progress bar, and estimates the progress of an iterative solve.
#include "common/cli/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>

namespace millrace::apps {

ProgressBar::~ProgressBar() {
  if (drawn_) std::cerr << "\r\x1b[K";
}

bool ProgressBar::is_enabled() { return isatty(STDERR_FILENO) == 1; }

void ProgressBar::show(double fraction) {
  const auto now = std::chrono::steady_clock::now();
  if (drawn_ && now - last_drawn_ < std::chrono::milliseconds(100)) return;
  constexpr int width = 40;
  const std::string done(static_cast<std::size_t>(fraction * width), '#');
  std::cerr << fmt::format("\r[{:<{}}] {:3.0f}%", done, width, 100 * fraction);
  last_drawn_ = now;
  drawn_ = true;
}

std::function<void(const Check&)> progress_observer(ProgressBar& bar, const SolveOptions& options) {
  return [&bar, &options, first = 0.0, done = 0.0](const Check& check) mutable {
    if (first == 0) first = check.measure;
    const double of_digits = std::log(first / check.measure) / std::log(first / options.tolerance);
    const double of_sweeps =
        static_cast<double>(check.sweeps) / static_cast<double>(options.max_sweeps);
    // std::fmax ignores a NaN.
    done = std::min(std::fmax(done, std::fmax(of_digits, of_sweeps)), 1.0);
    bar.show(done);
  };
}

}  // namespace millrace::apps

#include "common/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <iostream>
#include <string>

namespace millrace::apps {

ProgressBar::~ProgressBar() {
  if (drawn_) std::cerr << "\r\x1b[K";
}

bool ProgressBar::wanted() { return isatty(STDERR_FILENO) == 1; }

void ProgressBar::show(double fraction) {
  const auto now = std::chrono::steady_clock::now();
  if (drawn_ && now - last_drawn_ < std::chrono::milliseconds(100)) return;
  constexpr int width = 40;
  const std::string done(static_cast<std::size_t>(fraction * width), '#');
  std::cerr << fmt::format("\r[{:<{}}] {:3.0f}%", done, width, 100 * fraction);
  last_drawn_ = now;
  drawn_ = true;
}

}  // namespace millrace::apps

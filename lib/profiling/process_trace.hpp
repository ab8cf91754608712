// The timeline of all executors together, which MILLRACE_TRACE asks for.
#pragma once

#include <atomic>
#include <fstream>
#include <mutex>

#include "profiling/timeline.hpp"

namespace millrace::detail {

class ProcessTrace {
 public:
  /// Creates the file at once, so that a bad name shows before the program has done its work.
  /// \throws ArgumentError if the file cannot be written.
  void start(const std::string& name);
  [[nodiscard]] bool is_active() const { return active_; }
  /// Does nothing unless the trace is active.
  void add(const Timeline& timeline);
  /// Writes the file, and ends the trace.
  void finish();

 private:
  std::mutex mutex_;
  std::atomic<bool> active_ = false;
  std::string name_;
  std::ofstream file_;
  Timeline timeline_{true};
  bool truncated_ = false;
};

}  // namespace millrace::detail

// Collects the timelines of the process, up to a limit, and writes them to the trace file.
#include "profiling/process_trace.hpp"

#include <fmt/core.h>

#include <iostream>
#include <millrace/core/error.hpp>
#include <system_error>

namespace millrace::detail {

void ProcessTrace::start(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  name_ = name;
  file_.open(name);
  if (!file_) {
    const std::string reason = std::generic_category().message(errno);
    throw ArgumentError(
        fmt::format("cannot write \"{}\", which the environment variable MILLRACE_TRACE names: {}",
                    name, reason));
  }
  active_ = true;
}

void ProcessTrace::add(const Timeline& timeline) {
  if (!active_) return;
  const std::scoped_lock lock(mutex_);
  constexpr std::size_t most_spans = 1000000;  // About 100 MB, in memory and in the file.
  truncated_ = timeline_.size() >= most_spans;
  if (active_ && !truncated_) timeline_.append(timeline);
}

void ProcessTrace::finish() {
  const std::scoped_lock lock(mutex_);
  active_ = false;
  timeline_.write(file_);
  file_.close();
  if (!file_) {
    std::cerr << fmt::format("millrace: could not write the trace \"{}\"\n", name_);
  } else if (truncated_) {
    std::cerr << fmt::format("millrace: the trace \"{}\" ends early, after {} spans\n", name_,
                             timeline_.size());
  }
  timeline_ = Timeline(true);
}

}  // namespace millrace::detail

#include "runtime/executor_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/error.hpp>

namespace millrace::detail {

void ExecutorState::record(const Statistics& job, const Timeline* timeline) {
  const std::scoped_lock lock(records_mutex_);
  statistics_.bytes_to_device += job.bytes_to_device;
  statistics_.bytes_from_device += job.bytes_from_device;
  statistics_.peak_bytes = std::max(statistics_.peak_bytes, job.peak_bytes);
  statistics_.bytes_staged += job.bytes_staged;
  statistics_.transfers += job.transfers;
  statistics_.chunks += job.chunks;
  statistics_.loops += job.loops;
  if (timeline != nullptr) timeline_.append(*timeline);
}

Statistics ExecutorState::statistics() const {
  const std::scoped_lock lock(records_mutex_);
  return statistics_;
}

void ExecutorState::reset_statistics() {
  const std::scoped_lock lock(records_mutex_);
  statistics_ = {};
}

void ExecutorState::write_trace(std::ostream& out) const {
  const std::scoped_lock lock(records_mutex_);
  timeline_.write(out);
}

void validate(const Options& options) {
  const auto require_natural = [](const char* name, Index value) {
    if (value >= 0) return;
    throw ArgumentError(fmt::format(
        "the option {} is {}; give a positive number, or 0 to have it chosen", name, value));
  };
  require_natural("chunk", options.chunk);
  require_natural("buffers", options.buffers);
}

}  // namespace millrace::detail

// Keeps an executor's statistics, timeline and deferred error, and tracks who does its work.
#include "runtime/executor_state.hpp"

#include <algorithm>
#include <iostream>
#include <utility>

namespace millrace::detail {
namespace {

thread_local const WorkScope* innermost_scope = nullptr;

}  // namespace

ExecutorState::~ExecutorState() {
  if (!deferred_error_) return;
  std::cerr << "millrace: a started chain failed, and nothing waited for it\n";
  try {
    std::rethrow_exception(deferred_error_);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  } catch (...) {
    std::cerr << "an unknown exception\n";
  }
}

void ExecutorState::defer_error(std::exception_ptr error) noexcept {
  const std::scoped_lock lock(results_mutex_);
  if (!has_deferred_error_.exchange(true)) deferred_error_ = std::move(error);
}

void ExecutorState::throw_deferred_error() {
  if (!has_deferred_error_ || Worker::on_worker_thread()) return;
  const std::scoped_lock lock(results_mutex_);
  if (has_deferred_error_.exchange(false))
    std::rethrow_exception(std::exchange(deferred_error_, nullptr));
}

void ExecutorState::record(const Statistics& job, const Timeline* timeline) {
  const std::scoped_lock lock(results_mutex_);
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
  const std::scoped_lock lock(results_mutex_);
  return statistics_;
}

void ExecutorState::reset_statistics() {
  const std::scoped_lock lock(results_mutex_);
  statistics_ = {};
}

void ExecutorState::write_trace(std::ostream& out) const {
  const std::scoped_lock lock(results_mutex_);
  timeline_.write(out);
}

WorkScope::WorkScope(const ExecutorState* executor, const WorkScope* outer)
    : executor_(executor), outer_(outer), previous_(std::exchange(innermost_scope, this)) {}

WorkScope::~WorkScope() { innermost_scope = previous_; }

const WorkScope* WorkScope::innermost() { return innermost_scope; }

bool WorkScope::is_within(const ExecutorState& executor) {
  const WorkScope* scope = innermost_scope;
  while (scope != nullptr && scope->executor_ != &executor) scope = scope->outer_;
  return scope != nullptr;
}

}  // namespace millrace::detail

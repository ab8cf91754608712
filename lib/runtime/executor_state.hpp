#pragma once

#include <exception>
#include <iosfwd>
#include <millrace/runtime/detail/context.hpp>
#include <millrace/runtime/statistics.hpp>

#include "runtime/runtime.hpp"

namespace millrace::detail {

/// What the copies of an executor share.
class ExecutorState {
 public:
  ExecutorState() = default;
  /// Writes an error that it still keeps to standard error.
  ~ExecutorState();

  /// The device for a job on `instance`.
  [[nodiscard]] std::shared_ptr<Device> device(const Instance& instance) const {
    return own_device_ ? own_device_ : runtime().device(instance);
  }
  /// Replaces the shared device, as tests do with one that stalls or fails.
  void use_device(std::shared_ptr<Device> device) { own_device_ = std::move(device); }

  /// Held while a job runs. Recursive, as a progress callback may run a loop.
  std::recursive_mutex& turn() { return job_mutex_; }
  /// Drives the jobs that nobody waits on. Callbacks of the device could not: they may not launch.
  Worker& driver() { return async_worker_; }

  /// Keeps the error of a started chain that nobody waited for, unless an earlier one is kept.
  void keep_error(std::exception_ptr error) noexcept;
  /// Throws that error, once. The executor's own callbacks leave it to the user's threads.
  void throw_kept_error();

  void record(const Statistics& job, const Timeline* timeline = nullptr);
  [[nodiscard]] Statistics statistics() const;
  void reset_statistics();
  void write_trace(std::ostream& out) const;

 private:
  std::shared_ptr<Device> own_device_;
  std::recursive_mutex job_mutex_;
  mutable std::mutex results_mutex_;
  std::exception_ptr deferred_error_;
  std::atomic<bool> has_deferred_error_ = false;
  Statistics statistics_;
  Timeline timeline_{true};
  Worker async_worker_;  // Last, as its jobs use the rest.
};

/// Marks this thread as doing the work of an executor. A callback there must not wait for that
/// executor's chains, as its own is among them.
class WorkScope {
 public:
  /// `outer` is the scope of the thread that handed the work over, if that is another.
  explicit WorkScope(const ExecutorState* executor, const WorkScope* outer = innermost());
  WorkScope(const WorkScope&) = delete;
  WorkScope& operator=(const WorkScope&) = delete;
  ~WorkScope();

  static const WorkScope* innermost();
  static bool is_within(const ExecutorState& executor);

 private:
  const ExecutorState* executor_;
  const WorkScope* outer_;
  const WorkScope* previous_;
};

/// \throws ArgumentError if an option is out of range.
void validate(const Options& options);

}  // namespace millrace::detail

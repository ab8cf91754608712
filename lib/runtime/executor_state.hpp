// The state that all copies of one Executor share.
#pragma once

#include <exception>
#include <iosfwd>
#include <millrace/runtime/detail/executor_context.hpp>
#include <millrace/runtime/statistics.hpp>

#include "runtime/runtime.hpp"

namespace millrace::detail {

class ExecutorState {
 public:
  ExecutorState() = default;
  /// Prints a deferred error that was never thrown to standard error.
  ~ExecutorState();

  /// The device for a job on `instance`.
  [[nodiscard]] std::shared_ptr<Device> device(const AnyExecutionSpace& instance) const {
    return own_device_ ? own_device_ : runtime().device(instance);
  }
  /// Replaces the shared device, as tests do with one that stalls or fails.
  void use_device(std::shared_ptr<Device> device) { own_device_ = std::move(device); }

  /// A running job holds it. It is recursive, as a progress callback may run a loop.
  std::recursive_mutex& job_mutex() { return job_mutex_; }
  /// The thread that runs started chains. A CUDA callback could not, as it may not launch kernels.
  Worker& async_worker() { return async_worker_; }

  /// Stores the error of a started chain that nobody waited for, unless one is stored already.
  void defer_error(std::exception_ptr error) noexcept;
  /// Throws the stored error, once. On the library's worker threads it does nothing.
  void throw_deferred_error();

  /// Adds a job's statistics and timeline to the executor's.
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
  Worker async_worker_;  // It is destroyed first, as its jobs use the other members.
};

/// While it lives, this thread counts as doing an executor's work. A callback on the thread must
/// not wait for that executor's chains, as it would wait for its own.
class WorkScope {
 public:
  /// If another thread handed the work over, `outer` is that thread's scope.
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

}  // namespace millrace::detail

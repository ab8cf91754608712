// The one object that holds the library's mutable process-wide state.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "memory/block_cache.hpp"
#include "profiling/process_trace.hpp"
#include "runtime/dependency_tracker.hpp"
#include "runtime/device.hpp"
#include "runtime/environment.hpp"

namespace millrace::detail {

/// Loops that wait to run as a fused pass. lib/engine implements it.
class RecordedWork {
 public:
  /// Runs them all. `cause` tells the report what has needed their results.
  virtual void run(std::string_view cause, bool on_new_thread) = 0;

 protected:
  ~RecordedWork() = default;
};

/// Any thread may use it. Whatever needs Kokkos or a device is released by `Kokkos::finalize`, in
/// the reverse order of creation.
class Runtime {
 public:
  /// The MILLRACE_ variables. The first call that succeeds reads them, and starts the trace.
  /// \throws ArgumentError if a variable is malformed, or the trace file cannot be written.
  const Environment& environment() {
    if (!has_environment_.load(std::memory_order_acquire)) read_environment();
    return environment_;
  }

  /// The device of `instance`. It is created on first use, and lasts until `Kokkos::finalize`.
  std::shared_ptr<Device> device(const AnyExecutionSpace& instance);
  /// Replaces that device for later calls, as tests do with one that fails. Returns the old one.
  std::shared_ptr<Device> replace_device(const AnyExecutionSpace& instance,
                                         std::shared_ptr<Device> device);
  /// Frees the idle memory of all devices, and that of the block cache.
  void trim();

  /// Has `Kokkos::finalize` call `hook`, before the hooks that were added earlier.
  void at_finalize(std::function<void()> hook);

  DependencyTracker pending_chains;
  ProcessTrace trace;
  BlockCache block_cache;
  PageLock page_lock;
  /// Null unless loops are recorded.
  std::atomic<RecordedWork*> recorded_work = nullptr;
  /// Set whenever a kernel on a CPU uses a View that was not copied for its launch.
  std::atomic<bool> has_unseen_view_access = false;
  /// Whether an executor with `Staging::always` has been made.
  std::atomic<bool> has_staged_executor = false;

  /// The present tables of all devices. Each table enters and counts itself here.
  struct {
    std::mutex mutex;
    std::vector<const PresentTable*> all;
    /// How many of them have mapped data, or transfers in flight.
    std::atomic<int> in_use = 0;
  } tables;

  /// Views whose reference counts show whether Kokkos is copying a loop body for a launch. Each
  /// thread that asks has one, and leaves it in `idle` when it ends.
  struct {
    std::mutex mutex;
    std::vector<std::shared_ptr<void>> all;
    std::vector<void*> idle;
    /// A finalize hook that was added earlier runs after the Views have been freed.
    std::atomic<bool> are_gone = false;
  } launch_probes;

 private:
  void read_environment();

  std::mutex environment_mutex_;
  std::atomic<bool> has_environment_ = false;
  Environment environment_;
  std::mutex devices_mutex_;
  std::map<std::pair<BackendKind, int>, std::shared_ptr<Device>> devices_;
  std::mutex hooks_mutex_;  // Kokkos has no lock for its hooks.
};

/// It is never destroyed, as loops, regions and `Kokkos::finalize` may outlive static objects.
inline Runtime& runtime() {
  static auto* const the_runtime = new Runtime;
  return *the_runtime;
}

// Every launch makes these checks, so they take no lock.
inline const Environment& environment() { return runtime().environment(); }
inline bool any_chain_pending() { return !runtime().pending_chains.empty(); }
inline bool any_loop_recorded() { return runtime().recorded_work != nullptr; }
inline bool anything_mapped() { return runtime().tables.in_use != 0; }
inline bool process_is_traced() { return runtime().trace.is_active(); }

inline void run_recorded_loops(std::string_view cause, bool on_new_thread = false) {
  if (RecordedWork* const work = runtime().recorded_work) work->run(cause, on_new_thread);
}

/// Whether Kokkos is copying a body for a launch on this thread.
bool kokkos_copies_a_body();

/// Creates a back end for the device of `instance`.
/// \throws ArgumentError if millrace has none for that execution space.
std::unique_ptr<Backend> make_backend(const AnyExecutionSpace& instance);

}  // namespace millrace::detail

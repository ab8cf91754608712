// Signals remove the temporary files and end the process, unless a run defers them.
#pragma once

#include <stop_token>
#include <string>
#include <thread>

namespace millrace::apps {

/// Removes a file when the guard is destroyed, or when a signal ends the process.
class TempFileGuard {
 public:
  explicit TempFileGuard(std::string name);
  TempFileGuard(const TempFileGuard&) = delete;
  TempFileGuard& operator=(const TempFileGuard&) = delete;
  ~TempFileGuard();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Stops guarding the name. Call this once the file is renamed, as another may take the name.
  void release();

 private:
  std::string name_;
  bool released_ = false;
};

/// While a guard exists, the first SIGINT or SIGTERM only requests a stop through `token`.
class SignalGuard {
 public:
  SignalGuard();
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard();

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  /// This thread requests the stop, because `request_stop` is not async-signal-safe.
  std::jthread watcher_;
};

}  // namespace millrace::apps

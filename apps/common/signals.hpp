// Signals remove the temporary files and end the process, unless a run defers them.
#pragma once

#include <stop_token>
#include <string>
#include <thread>

namespace millrace::apps {

/// Removes a file when the guard is destroyed, or when a signal ends the process.
class Unfinished {
 public:
  explicit Unfinished(std::string name);
  Unfinished(const Unfinished&) = delete;
  Unfinished& operator=(const Unfinished&) = delete;
  ~Unfinished();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Stops guarding the name. Call this once the file is renamed, as another may take the name.
  void forget();

 private:
  std::string name_;
  bool released_ = false;
};

/// While a guard exists, the first SIGINT or SIGTERM only requests a stop through `token`.
class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  /// This thread requests the stop, because `request_stop` is not async-signal-safe.
  std::jthread watcher_;
};

}  // namespace millrace::apps

#pragma once

/// \file
/// What signals do: they remove unfinished files and end the process, unless a run defers them.

#include <stop_token>
#include <string>
#include <thread>

namespace millrace::apps {

/// The name of a file that goes with this object, or with a signal that ends the process.
class Unfinished {
 public:
  explicit Unfinished(std::string name);
  Unfinished(const Unfinished&) = delete;
  Unfinished& operator=(const Unfinished&) = delete;
  ~Unfinished();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// For when the file has been renamed, and another may take the name.
  void forget();

 private:
  std::string name_;
  bool forgotten_ = false;
};

/// While one exists, the first SIGINT or SIGTERM only asks for a stop.
class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  /// A signal handler may not request a stop itself.
  std::jthread watcher_;
};

}  // namespace millrace::apps

// A gate that holds back work on another thread, for tests of what must wait for that work.
#pragma once

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <future>
#include <string>
#include <thread>

namespace millrace::test {

/// Whether Linux reports every thread of this process, except the calling one, as blocked.
inline bool other_threads_are_blocked() {
  const std::string own_id = std::to_string(gettid());
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    if (thread.path().filename() == own_id) continue;
    std::string stat;
    std::getline(std::ifstream(thread.path() / "stat"), stat);
    // The state follows the thread's name, which is in parentheses.
    const std::size_t name_end = stat.rfind(')');
    if (name_end == std::string::npos || stat.substr(name_end, 3) != ") S") return false;
  }
  return true;
}

class Gate {
 public:
  /// The work to be held back waits for this future.
  [[nodiscard]] std::shared_future<void> opened() const { return opened_; }
  void open() { promise_.set_value(); }

  /// Opens the gate, from a new thread, once no other thread can go on without it. A call that
  /// wrongly does not wait for the held-back work has therefore run first, and the test sees its
  /// wrong result. A call that rightly waits cannot signal that it does, so the system is asked.
  [[nodiscard]] std::jthread open_when_all_threads_wait() {
    return std::jthread([this] {
      // Threads are read one by one, so a single reading can miss one that wakes another.
      constexpr int readings = 20;
      // OpenMP threads that are told to spin never block.
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
      for (int in_a_row = 0; in_a_row < readings && std::chrono::steady_clock::now() < deadline;) {
        in_a_row = other_threads_are_blocked() ? in_a_row + 1 : 0;
        std::this_thread::yield();
      }
      open();
    });
  }

 private:
  std::promise<void> promise_;
  std::shared_future<void> opened_ = promise_.get_future();
};

}  // namespace millrace::test

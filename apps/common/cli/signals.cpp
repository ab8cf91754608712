// The apps' signal handler, and the lock-free state that it shares with the rest of the program.
#include "common/cli/signals.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <tuple>

namespace millrace::apps {
namespace {

std::array<std::atomic<const char*>, 8> temporary_names;
std::atomic<bool> defers_signals;
/// The time of the first deferred signal in milliseconds, times 256, plus the signal's number.
std::atomic<std::int64_t> first_signal;
sem_t signal_came;

bool is_deferred(int number) {
  if (!defers_signals || (number != SIGINT && number != SIGTERM)) return false;
  timespec time{};
  std::ignore = clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now = (time.tv_sec * 1000) + (time.tv_nsec / 1'000'000);
  std::int64_t first = 0;
  if (first_signal.compare_exchange_strong(first, (now * 256) + number)) {
    sem_post(&signal_came);
    return true;
  }
  // timeout(1) sends one signal twice: to the process, and to its group.
  return first % 256 == number && now - (first / 256) < 100;
}

extern "C" void on_signal(int number) {
  if (is_deferred(number)) return;
  for (const auto& entry : temporary_names) {
    if (const char* name = entry) unlink(name);
  }
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

void catch_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGABRT, SIGBUS, SIGXFSZ}) {
    // A signal that the caller ignores, as under nohup, stays ignored.
    struct sigaction before{};
    sigaction(number, nullptr, &before);
    if (before.sa_handler != SIG_IGN) std::ignore = std::signal(number, on_signal);
  }
}

void replace_temporary_name(const char* old_name, const char* new_name) {
  for (auto& entry : temporary_names) {
    const char* expected = old_name;
    if (entry.compare_exchange_strong(expected, new_name)) return;
  }
}

}  // namespace

TempFileGuard::TempFileGuard(std::string name) : name_(std::move(name)) {
  replace_temporary_name(nullptr, name_.c_str());
  catch_signals();
}

TempFileGuard::~TempFileGuard() {
  if (!released_) unlink(name_.c_str());
  release();
}

void TempFileGuard::release() {
  replace_temporary_name(name_.c_str(), nullptr);
  released_ = true;
}

SignalGuard::SignalGuard() {
  sem_init(&signal_came, 0, 0);
  watcher_ = std::jthread([this] {
    while (sem_wait(&signal_came) != 0) {
    }
    source_.request_stop();
  });
  defers_signals = true;
  catch_signals();
}

SignalGuard::~SignalGuard() {
  defers_signals = false;
  sem_post(&signal_came);
}

}  // namespace millrace::apps

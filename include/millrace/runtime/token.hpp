#pragma once

/// \file
/// The Token that asynchronous calls return, and the tag `nowait`.

#include <future>
#include <memory>
#include <utility>

namespace millrace {

namespace detail {
class ExecutorState;
}  // namespace detail

/// As a first argument after the executor, it makes a call return a `Token` and not wait.
inline constexpr struct NoWait {
} nowait;

/// Represents asynchronous work, and waits for it when destroyed or assigned to. If that work is a
/// chain that has failed, its executor's next wait, fence, start or loop throws the error.
class Token {
 public:
  /// A token with no work, which is always ready.
  Token() = default;
  /// For the library's own use. `keep_alive` stays alive until the work is done.
  explicit Token(std::future<void> done, std::shared_ptr<const void> keep_alive = nullptr,
                 std::shared_ptr<detail::ExecutorState> executor = nullptr)
      : done_(std::move(done)),
        keep_alive_(std::move(keep_alive)),
        executor_(std::move(executor)) {}

  Token(Token&&) = default;
  Token& operator=(Token other) noexcept {
    std::swap(done_, other.done_);
    std::swap(keep_alive_, other.keep_alive_);
    std::swap(executor_, other.executor_);
    return *this;
  }
  ~Token() {
    if (done_.valid()) wait_without_throwing();
  }

  /// Whether `wait` would return at once.
  [[nodiscard]] bool ready() const {
    return !done_.valid() || done_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  /// Waits, and throws what the work threw. Failing that, it throws the error of an earlier chain
  /// on the same executor whose token was destroyed without `wait`.
  void wait();

 private:
  void wait_without_throwing() noexcept;

  std::future<void> done_;
  std::shared_ptr<const void> keep_alive_;
  std::shared_ptr<detail::ExecutorState> executor_;
};

}  // namespace millrace

#pragma once

#include <future>
#include <memory>
#include <utility>

namespace millrace {

/// As a first argument after the executor, it makes a call return a `Token` and not wait.
inline constexpr struct NoWait {
} nowait;

/// Work that was started. It waits when destroyed or assigned to.
class Token {
 public:
  /// A token for nothing.
  Token() = default;
  /// For the library's own use. `needs` stays alive until the work is done.
  explicit Token(std::future<void> done, std::shared_ptr<const void> needs = nullptr)
      : done_(std::move(done)), needs_(std::move(needs)) {}

  Token(Token&&) = default;
  Token& operator=(Token other) noexcept {
    std::swap(done_, other.done_);
    std::swap(needs_, other.needs_);
    return *this;
  }
  ~Token() {
    if (done_.valid()) done_.wait();
  }

  /// Whether `wait` would return at once.
  [[nodiscard]] bool ready() const {
    return !done_.valid() || done_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  /// Waits, and throws what the work threw.
  void wait() {
    const auto needs = std::move(needs_);
    if (done_.valid()) done_.get();
  }

 private:
  std::future<void> done_;
  std::shared_ptr<const void> needs_;
};

}  // namespace millrace

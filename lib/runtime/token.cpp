#include <millrace/core/error.hpp>
#include <millrace/runtime/token.hpp>

#include "runtime/executor_state.hpp"

namespace millrace {

void Token::wait() {
  const auto executor = std::move(executor_);
  const auto needs = std::move(needs_);
  if (done_.valid()) done_.get();
  if (executor) executor->throw_kept_error();
}

void Token::abandon() noexcept {
  try {
    done_.get();
  } catch (const CancelledError&) {  // NOLINT(bugprone-empty-catch): the user has asked for it.
  } catch (...) {
    if (executor_) executor_->keep_error(std::current_exception());
  }
}

}  // namespace millrace

// Runs asynchronous transfers on a worker thread, and tracks their completion and failure.
#include "mapping/copy/async_transfers.hpp"

#include <utility>

namespace millrace::detail {

AsyncTransferQueue::Ticket AsyncTransferQueue::latest() const {
  const std::scoped_lock lock(mutex_);
  return posted_;
}

bool AsyncTransferQueue::done(Ticket ticket) const {
  const std::scoped_lock lock(mutex_);
  return finished_ >= ticket;
}

bool AsyncTransferQueue::all_succeeded() const {
  const std::scoped_lock lock(mutex_);
  return finished_ == posted_ && !failure_;
}

bool AsyncTransferQueue::has_failed() const {
  const std::scoped_lock lock(mutex_);
  return failure_ != nullptr;
}

std::future<void> AsyncTransferQueue::post(std::function<void()> transfer) {
  const auto promise = std::make_shared<std::promise<void>>();
  std::future<void> future = promise->get_future();
  const std::scoped_lock lock(mutex_);
  worker_.post([this, promise, transfer = std::move(transfer)]() mutable {
    std::exception_ptr failure;
    try {
      // Destroy what the transfer owns before any other thread can see that it is done.
      const auto running = std::exchange(transfer, nullptr);
      rethrow_failure();
      running();
    } catch (...) {
      failure = std::current_exception();
    }
    {
      const std::scoped_lock finishing(mutex_);
      if (failure) failure_ = failure;
      ++finished_;
    }
    on_finish_.notify_all();
    failure ? promise->set_exception(failure) : promise->set_value();
  });
  ++posted_;
  return future;
}

void AsyncTransferQueue::wait_for(Ticket ticket) const {
  std::unique_lock lock(mutex_);
  on_finish_.wait(lock, [&] { return finished_ >= ticket; });
}

void AsyncTransferQueue::rethrow_failure() const {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void AsyncTransferQueue::clear_failure() {
  const std::scoped_lock lock(mutex_);
  failure_ = nullptr;
}

}  // namespace millrace::detail

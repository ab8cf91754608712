// A reader-writer lock that prefers writers, and that one thread may take repeatedly.
#include "memory/page_lock.hpp"

#include <utility>

namespace millrace::detail {
namespace {

/// The shared holds of this thread, and whether it holds the lock alone.
thread_local int page_holds = 0;
thread_local bool holds_pages_alone = false;

}  // namespace

void PageLock::lock_shared() {
  if (page_holds++ > 0 || holds_pages_alone) return;
  if (is_wanted_.load(std::memory_order_relaxed)) const std::scoped_lock behind_writer(queue_);
  mutex_.lock_shared();
}

void PageLock::unlock_shared() {
  if (--page_holds == 0 && !holds_pages_alone) mutex_.unlock_shared();
}

PageLock::Pause::Pause(PageLock& lock) : lock_(&lock), holds_(page_holds) {
  if (holds_ == 0) return;
  page_holds = 1;
  lock.unlock_shared();
}

PageLock::Pause::~Pause() {
  if (holds_ == 0) return;
  lock_->lock_shared();
  page_holds = holds_;
}

PageLock::Exclusive::Exclusive(PageLock& lock)
    : pause_(lock), lock_(std::exchange(holds_pages_alone, true) ? nullptr : &lock) {
  if (lock_ == nullptr) return;
  const std::scoped_lock ahead_of_readers(lock.queue_);
  lock.is_wanted_ = true;
  lock.mutex_.lock();
  lock.is_wanted_ = false;
}

PageLock::Exclusive::~Exclusive() {
  if (lock_ == nullptr) return;
  lock_->mutex_.unlock();
  holds_pages_alone = false;
}

}  // namespace millrace::detail

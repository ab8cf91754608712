// The lock that keeps pages from moving while another thread launches a kernel on them.
#pragma once

#include <atomic>
#include <mutex>
#include <shared_mutex>

namespace millrace::detail {

/// A thread shares it from the moment it copies a View for a launch until the kernel is enqueued.
/// Whoever moves pages holds it alone, and then waits for the device. A process has one, and a
/// thread may nest holds of either kind.
class PageLock {
 public:
  void lock_shared();
  void unlock_shared();

  /// Gives up this thread's shared holds for a scope, in which it may wait for other locks.
  class Pause {
   public:
    explicit Pause(PageLock& lock);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    PageLock* lock_;
    int holds_;
  };

  class Exclusive {
   public:
    explicit Exclusive(PageLock& lock);
    Exclusive(const Exclusive&) = delete;
    Exclusive& operator=(const Exclusive&) = delete;
    ~Exclusive();

   private:
    Pause pause_;
    /// Null if the thread already held the lock alone.
    PageLock* lock_;
  };

 private:
  std::shared_mutex mutex_;
  /// A thread that waits to hold the lock alone holds this, so that new launches queue behind it.
  std::mutex queue_;
  std::atomic<bool> is_wanted_ = false;
};

}  // namespace millrace::detail

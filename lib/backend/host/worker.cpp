// The task loop of a background thread.
#include "backend/host/worker.hpp"

#include <utility>

#include "backend/host/topology.hpp"

namespace millrace::detail {
namespace {

thread_local bool is_worker = false;

}  // namespace

bool Worker::on_worker_thread() { return is_worker; }

void Worker::post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (!thread_.joinable()) {
    thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  }
  tasks_.push_back(std::move(task));
  changed_.notify_all();
}

void Worker::drain() {
  std::unique_lock lock(mutex_);
  if (std::this_thread::get_id() == thread_.get_id()) return;
  changed_.wait(lock, [&] { return tasks_.empty(); });
}

void Worker::work(const std::stop_token& stop) {
  use_all_cores();
  is_worker = true;
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !tasks_.empty(); })) {
    {
      const std::function<void()> task = std::move(tasks_.front());
      lock.unlock();
      task();
    }
    lock.lock();
    tasks_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace millrace::detail

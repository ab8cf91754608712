// Divides host copies into tasks, and runs them on a pool of threads.
#include "transfer/copy_threads.hpp"

#include "backend/host/topology.hpp"
#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// How long an idle thread spins before it sleeps. Waking it takes longer than a task.
constexpr std::chrono::microseconds idle_spin_time{500};

void run_task(CopyThreads::Batch& batch, Index task) {
  if (task == 0) batch.begin = Clock::now();
  batch.task(task);
  if (++batch.finished == batch.tasks) {
    batch.end = Clock::now();
    batch.done = true;
  }
}

}  // namespace

std::shared_ptr<const CopyThreads::Batch> CopyThreads::submit(const Copy& copy,
                                                              const std::uint32_t* bits,
                                                              Stores stores) {
  const Index share = ceil_div(task_bytes_, copy.element_bytes);
  return submit(ceil_div(copy.elements(), share), [=](Index task) {
    copy_on_host(copy, {task * share, std::min((task + 1) * share, copy.elements())}, bits, stores);
  });
}

std::shared_ptr<const CopyThreads::Batch> CopyThreads::submit(Index tasks,
                                                              std::function<void(Index)> task) {
  auto batch = std::make_shared<Batch>();
  batch->task = std::move(task);
  batch->tasks = tasks;
  if (batch->tasks == 1) {
    run_task(*batch, 0);
    return batch;
  }
  {
    const std::scoped_lock lock(mutex_);
    while (std::ssize(threads_) < wanted_threads_) {
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
    open_.push_back(batch);
    any_open_ = true;
  }
  submitted_.notify_all();
  return batch;
}

bool CopyThreads::help() {
  if (!any_open_) return false;
  // Blocking on the lock would put the thread to sleep for longer than anyone holds it.
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || open_.empty()) return false;
  const std::shared_ptr<Batch> batch = open_.front();
  const Index task = batch->taken++;
  if (batch->taken == batch->tasks) open_.pop_front();
  any_open_ = !open_.empty();
  lock.unlock();
  run_task(*batch, task);
  return true;
}

void CopyThreads::wait(const Batch& batch) {
  while (!batch.done) {
    if (!help()) std::this_thread::yield();
  }
}

void CopyThreads::work(const std::stop_token& stop) {
  use_all_cores();
  auto last_task = Clock::now();
  while (!stop.stop_requested()) {
    if (help()) {
      last_task = Clock::now();
    } else if (Clock::now() - last_task < idle_spin_time) {
      std::this_thread::yield();
    } else {
      std::unique_lock lock(mutex_);
      submitted_.wait(lock, stop, [&] { return !open_.empty(); });
      last_task = Clock::now();
    }
  }
}

}  // namespace millrace::detail

// Finds the pending chains that new work conflicts with, and makes it wait for them.
#include "runtime/dependency_tracker.hpp"

#include <algorithm>

namespace millrace::detail {
namespace {

bool any_overlap(const std::vector<StridedArray>& some, const std::vector<StridedArray>& others) {
  return std::ranges::any_of(some, [&](const StridedArray& one) {
    return std::ranges::any_of(others, [&](const StridedArray& other) {
      return one.bytes() > 0 && other.bytes() > 0 && may_overlap(one, other);
    });
  });
}

bool accesses_conflict(const AccessSet& one, const AccessSet& other) {
  return one.everything || other.everything || any_overlap(one.writes, other.writes) ||
         any_overlap(one.writes, other.reads) || any_overlap(one.reads, other.writes);
}

}  // namespace

std::vector<std::shared_future<void>> DependencyTracker::conflicts(const AccessSet& accesses,
                                                                   const Worker* own) {
  std::vector<std::shared_future<void>> found;
  for (const auto& [worker, queue] : chains_) {
    if (worker == own) continue;
    const auto latest = std::find_if(queue.rbegin(), queue.rend(), [&](const auto& chain) {
      return accesses_conflict(accesses, chain->accesses);
    });
    if (latest != queue.rend()) found.push_back((*latest)->ended);
  }
  return found;
}

void DependencyTracker::finish(const Worker* worker, PendingChain& chain) {
  const std::scoped_lock lock(mutex_);
  chain.end.set_value();
  --count_;
  auto& queue = chains_[worker];
  if (!queue.empty() && queue.front().get() == &chain) queue.pop_front();
  if (queue.empty()) chains_.erase(worker);
}

std::future<void> DependencyTracker::start(Worker& worker, AccessSet accesses,
                                           std::function<void()> work) {
  const auto task = std::make_shared<std::packaged_task<void()>>(std::move(work));
  std::future<void> done = task->get_future();
  std::list entry{std::make_shared<PendingChain>()};
  const AccessSet& own = entry.front()->accesses = std::move(accesses);
  // Posting under the lock gives each worker the order of its list, so no wait is circular.
  const std::scoped_lock lock(mutex_);
  auto& queue = chains_[&worker];
  worker.post([this, task, &worker, earlier = conflicts(own, &worker), chain = entry.front()] {
    for (const auto& ended : earlier) ended.wait();
    (*task)();
    finish(&worker, *chain);
  });
  // Time steps repeat their accesses, so searching the recent chains keeps the list short.
  constexpr Index recent = 64;
  const auto first = std::prev(queue.end(), std::min(recent, std::ssize(queue)));
  const auto same =
      std::find_if(first, queue.end(), [&](const auto& other) { return other->accesses == own; });
  if (same != queue.end()) queue.erase(same);
  queue.splice(queue.end(), entry);
  ++count_;
  return done;
}

void DependencyTracker::wait_for(const AccessSet& accesses) {
  if (empty() || Worker::on_worker_thread()) return;
  std::unique_lock lock(mutex_);
  const auto earlier = conflicts(accesses, nullptr);
  lock.unlock();
  for (const auto& ended : earlier) ended.wait();
}

}  // namespace millrace::detail

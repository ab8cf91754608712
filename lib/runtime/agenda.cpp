#include "runtime/agenda.hpp"

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <millrace/runtime/detail/calls.hpp>
#include <mutex>

namespace millrace::detail {
namespace {

struct Started {
  Claims claims;
  std::promise<void> end;
  std::shared_future<void> ended = end.get_future();
};

std::mutex agenda_mutex;
/// For each driver, in its order. Work stands for all earlier work there with the same claims.
std::map<const Worker*, std::list<std::shared_ptr<Started>>> agenda;
std::atomic<int> started_count = 0;

bool any_overlap(const std::vector<StridedArray>& some, const std::vector<StridedArray>& others) {
  return std::ranges::any_of(some, [&](const StridedArray& one) {
    return std::ranges::any_of(others, [&](const StridedArray& other) {
      return one.bytes() > 0 && other.bytes() > 0 && may_overlap(one, other);
    });
  });
}

bool clash(const Claims& one, const Claims& other) {
  return one.everything || other.everything || any_overlap(one.writes, other.writes) ||
         any_overlap(one.writes, other.reads) || any_overlap(one.reads, other.writes);
}

/// Of each driver but `own`, the latest work that `claims` clash with. Needs the lock.
std::vector<std::shared_future<void>> clashes_with(const Claims& claims, const Worker* own) {
  std::vector<std::shared_future<void>> found;
  for (const auto& [driver, queue] : agenda) {
    if (driver == own) continue;
    const auto latest = std::find_if(queue.rbegin(), queue.rend(), [&](const auto& started) {
      return clash(claims, started->claims);
    });
    if (latest != queue.rend()) found.push_back((*latest)->ended);
  }
  return found;
}

/// Needs the lock.
void finish(const Worker* driver, Started& started) {
  started.end.set_value();
  --started_count;
  auto& queue = agenda[driver];
  if (!queue.empty() && queue.front().get() == &started) queue.pop_front();
  if (queue.empty()) agenda.erase(driver);
}

}  // namespace

bool anything_started() { return started_count > 0; }

std::future<void> start_in_order(Worker& driver, Claims claims, std::function<void()> work) {
  const auto task = std::make_shared<std::packaged_task<void()>>(std::move(work));
  std::future<void> done = task->get_future();
  std::list entry{std::make_shared<Started>()};
  entry.front()->claims = std::move(claims);
  const Claims& own = entry.front()->claims;
  // Posting under the lock keeps each driver's order that of the agenda, so no wait is circular.
  const std::scoped_lock lock(agenda_mutex);
  auto& queue = agenda[&driver];
  driver.post([task, &driver, earlier = clashes_with(own, &driver), started = entry.front()] {
    for (const auto& ended : earlier) ended.wait();
    (*task)();
    const std::scoped_lock leaving(agenda_mutex);
    finish(&driver, *started);
  });
  // Time steps repeat, so the recent ones are enough to keep the list short.
  constexpr Index recent = 64;
  const auto first = std::prev(queue.end(), std::min(recent, std::ssize(queue)));
  const auto same =
      std::find_if(first, queue.end(), [&](const auto& other) { return other->claims == own; });
  if (same != queue.end()) queue.erase(same);
  queue.splice(queue.end(), entry);
  ++started_count;
  return done;
}

void wait_for_started(const Claims& claims) {
  if (!anything_started() || Worker::is_this_thread()) return;
  std::unique_lock lock(agenda_mutex);
  const auto earlier = clashes_with(claims, nullptr);
  lock.unlock();
  for (const auto& ended : earlier) ended.wait();
}

void wait_for_chains() { wait_for_started({.reads = {}, .writes = {}, .everything = true}); }

}  // namespace millrace::detail

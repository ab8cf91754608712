#include "runtime/agenda.hpp"

#include <algorithm>
#include <atomic>
#include <list>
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
std::list<Started> agenda;
std::atomic<int> started_count = 0;

bool any_overlap(const std::vector<StridedArray>& some, const std::vector<StridedArray>& others) {
  return std::ranges::any_of(some, [&](const StridedArray& one) {
    return std::ranges::any_of(others, [&](const StridedArray& other) {
      return one.bytes() > 0 && other.bytes() > 0 && may_overlap(one, other);
    });
  });
}

/// Needs the lock.
std::vector<std::shared_future<void>> clashes_with(const Claims& claims) {
  std::vector<std::shared_future<void>> found;
  for (const Started& started : agenda) {
    const Claims& other = started.claims;
    if (claims.everything || other.everything || any_overlap(claims.writes, other.writes) ||
        any_overlap(claims.writes, other.reads) || any_overlap(claims.reads, other.writes)) {
      found.push_back(started.ended);
    }
  }
  return found;
}

}  // namespace

bool anything_started() { return started_count > 0; }

std::future<void> start_in_order(Worker& driver, Claims claims, std::function<void()> work) {
  const auto task = std::make_shared<std::packaged_task<void()>>(std::move(work));
  std::future<void> done = task->get_future();
  std::list<Started> entry(1);
  // Posting under the lock keeps each driver's order that of the agenda, so no wait is circular.
  const std::scoped_lock lock(agenda_mutex);
  driver.post([task, earlier = clashes_with(claims), own = entry.begin()] {
    for (const auto& ended : earlier) ended.wait();
    (*task)();
    const std::scoped_lock leaving(agenda_mutex);
    own->end.set_value();
    agenda.erase(own);
    --started_count;
  });
  entry.front().claims = std::move(claims);
  agenda.splice(agenda.end(), entry);
  ++started_count;
  return done;
}

void wait_for_started(const Claims& claims) {
  if (!anything_started() || Worker::is_this_thread()) return;
  std::unique_lock lock(agenda_mutex);
  const auto earlier = clashes_with(claims);
  lock.unlock();
  for (const auto& ended : earlier) ended.wait();
}

void wait_for_chains() { wait_for_started({.reads = {}, .writes = {}, .everything = true}); }

}  // namespace millrace::detail

// Tests calls from several host threads at once. scripts/tsan runs it under ThreadSanitizer.
#include <boost/test/unit_test.hpp>
#include <latch>
#include <thread>

#include "runtime/executor_state.hpp"
#include "support/operations.hpp"
#include "support/random.hpp"

namespace millrace::test {
namespace {

constexpr int user_threads = 4;

/// Starts a thread for each executor. Each runs all operations in its own order, and now and then a
/// loop that fails.
void use_at_once(const std::vector<detail::ExecutorContext>& executors) {
  // Kokkos notes what it learns of a CUDA kernel at its first launch, without a lock.
  if (!executors.front().instance.on_host) {
    for (const Operation operation : valid_operations) attempt(operation, executors.front(), 100);
  }
  const int rounds = seeds(3);
  std::vector<std::string> failures(executors.size());
  std::latch ready(std::ssize(executors));
  const auto use = [&](std::size_t thread) {
    const detail::ExecutorContext& exec = executors[thread];
    Random random(thread);
    auto operations = valid_operations;
    ready.arrive_and_wait();
    for (int round = 0; round < rounds; ++round) {
      random.shuffle(operations.begin(), operations.end());
      for (const Operation operation : operations) {
        const CallOutcome outcome = attempt(operation, exec, random.between(50, 900));
        if (!outcome.succeeded()) failures[thread] += name_of(operation) + outcome.error;
        if (random.one_in(4)) fence_and_query(exec);
      }
      if (!attempt_without_executor(100).succeeded()) failures[thread] += "alone";
      if (exec.options.staging != Staging::always) continue;
      const CallOutcome stray = attempt(Operation::out_of_bounds, exec, 500);
      if (stray.error.empty() || !stray.is_old_or_right()) failures[thread] += "stray";
    }
  };
  {
    std::vector<std::jthread> threads(executors.size());
    for (std::size_t t = 0; t < threads.size(); ++t) threads[t] = std::jthread(use, t);
  }
  for (const std::string& failure : failures) BOOST_TEST(failure == "");
  BOOST_TEST(present_blocks(executors.front()) == 0U);
}

std::vector<detail::ExecutorContext> separate_executors(const Options& options) {
  std::vector<detail::ExecutorContext> executors(user_threads);
  for (detail::ExecutorContext& exec : executors) exec = new_executor(options);
  return executors;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(host_threads)

BOOST_AUTO_TEST_CASE(many_executors_share_the_device) {
  use_at_once(separate_executors({.chunk = 200, .staging = Staging::always}));
}

BOOST_AUTO_TEST_CASE(many_executors_share_the_copy_threads_of_the_device) {
  const std::vector executors = separate_executors({.chunk = 200, .staging = Staging::always});
  const auto device = std::make_shared<detail::Device>(
      detail::make_backend(executors.front().instance),
      detail::StagingConfig{
          .ring_bytes = 8192, .piece_bytes = 2048, .task_bytes = 256, .threads = 2});
  for (const detail::ExecutorContext& exec : executors) exec.state->use_device(device);
  use_at_once(executors);
}

BOOST_AUTO_TEST_CASE(threads_share_one_executor_and_keep_to_its_limit) {
  const detail::ExecutorContext exec =
      new_executor({.memory_limit = 16384, .staging = Staging::always, .trace = true});
  use_at_once(std::vector(user_threads, exec));
  BOOST_TEST(exec.state->statistics().peak_bytes <= 16384U);
}

BOOST_AUTO_TEST_CASE(some_executors_may_stage_while_others_do_not) {
  std::vector executors = separate_executors({});
  executors.front() = new_executor({.staging = Staging::always});
  use_at_once(executors);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test

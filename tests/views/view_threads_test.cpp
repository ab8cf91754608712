// Tests host threads whose Views share one budget. scripts/tsan runs it under ThreadSanitizer.
#include <thread>

#include "views/model.hpp"
#include "views/own_device.hpp"

namespace millrace::test {

BOOST_AUTO_TEST_SUITE(view_threads)

BOOST_AUTO_TEST_CASE(threads_with_their_own_views_share_the_budget) {
  std::array<std::string, 3> failures;
  std::array<ModelCoverage, 3> coverage;
  const auto use = [&](std::size_t thread) {
    const ModelOptions options{
        .seed = thread, .steps = seeds(on_host && is_fast_build ? 300 : 40), .is_alone = false};
    failures[thread] = run_view_model(options, coverage[thread]);
  };
  // Kokkos notes what it learns of a CUDA kernel at its first launch, without a lock.
  for (std::size_t t = 0; !on_host && t < failures.size(); ++t) use(t);
  {
    std::array<std::jthread, 3> threads;
    for (std::size_t t = 0; t < threads.size(); ++t) threads[t] = std::jthread(use, t);
  }
  set_device_budget(0);
  for (const std::string& failure : failures) BOOST_TEST(failure == "");
  BOOST_TEST(report().total().resident_bytes + report().total().spilled_bytes == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test

// Tests random sequences of operations on millrace Views against plain host Views.
#include "views/model.hpp"

#include "views/own_device.hpp"

namespace millrace::test {

struct ViewModelFixture : OnOwnDevice {
  /// A GPU's pages are 512 times as large, so it takes a single seed where a CPU takes `usual`.
  ModelCoverage run(int usual, ModelOptions options) {
    ModelCoverage coverage;
    const int count = seeds(on_host ? std::max(1, usual / (is_fast_build ? 1 : 8)) : 1);
    for (int s = 0; s < count; ++s, ++options.seed) {
      BOOST_TEST_REQUIRE(run_view_model(options, coverage) == "");
      injector->device().trim();
      BOOST_TEST_REQUIRE(faults().live_allocations == 0, "seed " << options.seed << " leaks");
    }
    BOOST_TEST_MESSAGE(coverage.loops << " loops, " << coverage.streamed << " streamed, "
                                      << coverage.strayed << " strayed, " << coverage.failures
                                      << " failures");
    return coverage;
  }
};

BOOST_FIXTURE_TEST_SUITE(view_model, ViewModelFixture)

BOOST_AUTO_TEST_CASE(random_operations_on_spilled_views_give_the_values_of_plain_views) {
  const ModelCoverage coverage = run(24, {.seed = 0, .steps = 60});
  BOOST_TEST(coverage.streamed > coverage.loops / 10);
  if (coverage.loops > 500) BOOST_TEST(coverage.strayed > 0);
}

BOOST_AUTO_TEST_CASE(views_keep_their_values_when_queues_stall) {
  faults().stalls = true;
  run(8, {.seed = 1000000, .steps = on_host ? 60 : 30});
}

BOOST_AUTO_TEST_CASE(a_failure_changes_no_view_but_the_one_that_a_loop_writes) {
  Index failures = 0;
  for (const FailureMode mode : all_failure_modes) {
    BOOST_TEST_INFO_SCOPE("failing in way " << static_cast<int>(mode));
    faults().failure_mode = mode;
    const std::uint64_t seed = 1000000 * (2 + static_cast<std::uint64_t>(mode));
    failures += run(2, {.seed = seed, .steps = on_host ? 30 : 2, .faults = &faults()}).failures;
  }
  if (on_host) BOOST_TEST(failures > 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test

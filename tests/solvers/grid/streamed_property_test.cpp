// Tests that streamed fields get the values of a serial loop, under any memory limit that works.
#include <boost/test/unit_test.hpp>

#include "solvers/grid/support/memory_limits.hpp"
#include "solvers/grid/support/stencils.hpp"

namespace millrace::test::solvers {
namespace {

Trial long_trial(Random& random, const StencilKind& kind, Size size) {
  if (size == Size::large) return random_trial(random, kind, size);
  const Index usual = kind.rank == 1 ? 200 : 30 * kind.radius;
  // In a short field, the halo of a slab reaches both ends.
  const Index layers =
      random.one_in(6) ? random.between(1, usual) : random.between(usual, 3 * usual);
  Trial trial = random_trial(random, kind, size, layers);
  trial.grid.depth = random_depth(random);
  trial.extra_halo = kind.has_windows && random.one_in(5) ? 1 : 0;
  shorten(trial);
  return trial;
}

void check_streamed(int count, Size size, bool exact) {
  int trials = 0;
  int streams = 0;
  for (const Stencil& stencil : all_stencils()) {
    if (stencil.kind.ordering == Ordering::natural) continue;
    check_seeds(stencil.kind, count, [&](Random& random) {
      Trial trial = long_trial(random, stencil.kind, size);
      if (!exact) make_asynchronous(random, trial);
      return fault_in(trial, [&] {
        const MemoryLimits limits = limits_of(stencil, trial);
        trial.placement = staged_under(limits.pick(random));
        trial.placement.stalls = size == Size::thin && random.one_in(8);
        const Outcome outcome = perform(stencil, trial);
        ++trials;
        streams += outcome.plan.streams ? 1 : 0;
        return mismatch(trial, outcome, expected_field(trial, outcome.report.sweeps)) +
               plan_mismatch(trial, limits.must_stream(trial.placement), outcome) +
               measure_mismatch(stencil, trial, outcome.report);
      });
    });
  }
  BOOST_TEST(4 * streams >= 3 * trials);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(streamed_stencils)

BOOST_AUTO_TEST_CASE(exact_schedules_give_the_bits_of_the_plain_loop_within_the_limit) {
  check_streamed(seeds(is_fast_build ? 20 : 5), Size::thin, true);
}

BOOST_AUTO_TEST_CASE(slabs_of_several_tiles_give_the_bits_of_the_plain_loop) {
  check_streamed(seeds(is_fast_build ? 1 : 0), Size::large, true);
}

BOOST_AUTO_TEST_CASE(asynchronous_schedules_reach_the_fixed_point_within_the_limit) {
  check_streamed(seeds(is_fast_build ? 2 : 1), Size::thin, false);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers

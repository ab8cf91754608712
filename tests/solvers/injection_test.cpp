// Tests grid solves of host fields with a failure at each allocation and queue operation in turn.
#include "support/injection.hpp"

#include "solvers/limits.hpp"
#include "solvers/schedules.hpp"
#include "support/messages.hpp"

namespace millrace::test::solvers {
namespace {

void fail_each_step_of_a_solve(bool streams, Schedule schedule, Failing how) {
  constexpr Index sweeps = 3;
  const System plain = oblong(Method::red_black_2d, 120);
  Aftermath expected;
  expected.before = expected.after = plain.start;
  for (Index some = 1; streams && some < sweeps; ++some)
    expected.between.push_back(swept(plain, some));
  expected.right = swept(plain, sweeps);

  Injection injection;
  System system = plain;
  system.placement = streams ? streamed(plain, schedule).placement : staged_whole;
  system.placement.injection = &injection;
  injection.fail_at_each_point(how, [&] {
    Aftermath outcome = expected;
    outcome.note_error_of([&] {
      relax(system, outcome.after,
            {.tolerance = 0, .schedule = schedule, .chunk = 2, .max_sweeps = sweeps});
    });
    return outcome;
  });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(grid_fault_injection)

BOOST_AUTO_TEST_CASE(a_resident_field_keeps_old_or_right_values) {
  for (const Failing how : all_failings) fail_each_step_of_a_solve(false, Schedule::tiled, how);
}

BOOST_AUTO_TEST_CASE(each_cell_of_a_streamed_field_keeps_the_value_of_some_sweep) {
  fail_each_step_of_a_solve(true, Schedule::tiled_norec, Failing::later);
  if (!is_fast_build) return;
  fail_each_step_of_a_solve(true, Schedule::tiled, Failing::at_once);
  fail_each_step_of_a_solve(true, Schedule::tiled_norec, Failing::for_good);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers

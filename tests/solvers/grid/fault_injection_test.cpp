// Tests grid solves of host fields with a failure at each allocation and queue operation in turn.
#include "support/fault_injection.hpp"

#include "solvers/grid/support/memory_limits.hpp"
#include "solvers/support/schedules.hpp"
#include "support/messages.hpp"

namespace millrace::test::solvers {
namespace {

void fail_each_step_of_a_solve(bool streams, Schedule schedule, FailureMode how) {
  constexpr Index sweeps = 3;
  const System plain = oblong(Method::red_black_2d, 120);
  CallOutcome expected;
  expected.before = expected.after = plain.start;
  for (Index some = 1; streams && some < sweeps; ++some)
    expected.intermediate.push_back(swept(plain, some));
  expected.right = swept(plain, sweeps);

  FaultInjection injection;
  System system = plain;
  system.placement = streams ? streamed(plain, schedule).placement : staged_whole;
  system.placement.injection = &injection;
  injection.fail_at_each_point(how, [&] {
    CallOutcome outcome = expected;
    outcome.record_error_of([&] {
      relax(system, outcome.after,
            {.tolerance = 0, .schedule = schedule, .chunk = 2, .max_sweeps = sweeps});
    });
    return outcome;
  });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(grid_fault_injection)

BOOST_AUTO_TEST_CASE(after_a_failure_a_resident_field_has_its_old_or_its_final_values) {
  for (const FailureMode how : all_failure_modes)
    fail_each_step_of_a_solve(false, Schedule::tiled, how);
}

BOOST_AUTO_TEST_CASE(each_cell_of_a_streamed_field_keeps_the_value_of_some_sweep) {
  fail_each_step_of_a_solve(true, Schedule::tiled_norec, FailureMode::later);
  if (!is_fast_build) return;
  fail_each_step_of_a_solve(true, Schedule::tiled, FailureMode::at_once);
  fail_each_step_of_a_solve(true, Schedule::tiled_norec, FailureMode::permanently);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers

// Tests loops, chains and mappers with a failure at each allocation and queue operation in turn.
#include "support/fault_injection.hpp"
#include "support/messages.hpp"
#include "support/operations.hpp"

namespace millrace::test {
namespace {

void fail_at_each_point(Operation operation, FailureMode how) {
  // The arrays take several chunks, and several pieces of the staging ring.
  constexpr Index size = 600;
  FaultInjection injection;
  const detail::ExecutorContext exec = injection.executor_for(new_executor(
      {.chunk = operation == Operation::structs ? 10 : 250, .staging = Staging::always}));
  BOOST_TEST_INFO_SCOPE(operation);
  injection.fail_at_each_point(how, [&] {
    CallOutcome outcome = attempt(operation, exec, size);
    if (outcome.error.empty()) BOOST_TEST_REQUIRE(present_blocks(exec) == 0U);
    return outcome;
  });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(fault_injection)

BOOST_AUTO_TEST_CASE(a_call_that_is_refused_leaves_old_or_right_values_and_a_working_executor) {
  for (const Operation operation : valid_operations)
    fail_at_each_point(operation, FailureMode::at_once);
}

BOOST_AUTO_TEST_CASE(a_call_that_fails_later_leaves_old_or_right_values_and_a_working_executor) {
  for (const Operation operation : valid_operations)
    fail_at_each_point(operation, FailureMode::later);
}

BOOST_AUTO_TEST_CASE(
    a_device_that_keeps_failing_leaves_old_or_right_values_and_a_working_executor) {
  for (const Operation operation : valid_operations)
    fail_at_each_point(operation, FailureMode::permanently);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test

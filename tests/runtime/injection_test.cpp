// A failure at each allocation and each operation of a queue in turn, for loops, chains and
// mappers.

#include "support/injection.hpp"
#include "support/messages.hpp"
#include "support/operations.hpp"

namespace millrace::test {
namespace {

void fail_at_each_point(Operation operation, Failing how) {
  // Its arrays take several chunks, and several pieces of the ring.
  constexpr Index size = 600;
  Injection injection;
  const detail::Context exec = injection.executor_for(new_executor(
      {.chunk = operation == Operation::structs ? 10 : 250, .staging = Staging::always}));
  BOOST_TEST_INFO_SCOPE(operation);
  injection.fail_at_each_point(how, [&] {
    Aftermath aftermath = attempt(operation, exec, size);
    if (aftermath.error.empty()) BOOST_TEST_REQUIRE(present_blocks(exec) == 0U);
    return aftermath;
  });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(injection)

BOOST_AUTO_TEST_CASE(a_call_that_is_refused_leaves_old_or_right_values_and_a_working_executor) {
  for (const Operation operation : sound_operations)
    fail_at_each_point(operation, Failing::at_once);
}

BOOST_AUTO_TEST_CASE(so_does_one_that_is_accepted_and_fails_later) {
  for (const Operation operation : sound_operations) fail_at_each_point(operation, Failing::later);
}

BOOST_AUTO_TEST_CASE(so_does_a_device_that_also_refuses_all_that_follows) {
  for (const Operation operation : sound_operations)
    fail_at_each_point(operation, Failing::for_good);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test

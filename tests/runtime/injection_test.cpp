// A failure at each allocation and each operation of a queue in turn, for each part of the library.

#include "support/messages.hpp"
#include "support/operations.hpp"
#include "support/shaky_device.hpp"

namespace millrace::test {
namespace {

void fail_at_each_point(Operation operation, Failing how) {
  // Its arrays take several chunks, and several pieces of the ring.
  constexpr Index size = 600;
  const detail::Context exec = new_executor(
      {.chunk = operation == Operation::structs ? 10 : 250, .staging = Staging::always});
  ShakyDevice shaky(exec.instance);
  shaky.serve(exec);
  shaky->failing = how;
  const CaughtErrors caught;
  Index errors = 0;
  for (Index point = 0;; ++point) {
    BOOST_TEST_INFO_SCOPE(operation << ", failing at " << point);
    shaky->failing_call = shaky->calls + point;
    const Aftermath aftermath = attempt(operation, exec, size);
    const bool was_reached = shaky->calls > shaky->failing_call;
    shaky->failing_call = -1;

    if (aftermath.error.empty()) {
      BOOST_TEST_REQUIRE(aftermath.succeeded());
    } else {
      ++errors;
      const bool lacks_memory = aftermath.error.starts_with("millrace: could not allocate");
      BOOST_TEST_REQUIRE((lacks_memory || aftermath.error == "millrace: an injected failure"),
                         aftermath.error);
      BOOST_TEST_REQUIRE(aftermath.is_old_or_right());
      if (lacks_memory) BOOST_TEST((aftermath.after == aftermath.before));
    }
    BOOST_TEST_REQUIRE(shaky->undrained == 0);

    const Aftermath next = attempt(operation, exec, size);
    BOOST_TEST_REQUIRE(next.succeeded(), next.error);
    BOOST_TEST_REQUIRE(present_blocks(exec) == 0U);
    shaky.device().trim();
    BOOST_TEST_REQUIRE(shaky->live_allocations == 0);
    if (!was_reached) break;
  }
  BOOST_TEST(errors > 4, operation);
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

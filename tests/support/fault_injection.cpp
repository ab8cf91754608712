// Repeats a call with a failure at each point in turn, and checks what each failure leaves.
#include "support/fault_injection.hpp"

#include "support/messages.hpp"

namespace millrace::test {

const detail::ExecutorContext& FaultInjection::executor_for(const detail::ExecutorContext& made) {
  if (!injector_) {
    executor_ = made;
    injector_.emplace(made.instance).attach_to(made);
  }
  return executor_;
}

void FaultInjection::fail_at_each_point(FailureMode how,
                                        const std::function<CallOutcome()>& attempt) {
  const CallOutcome first = attempt();
  BOOST_TEST_REQUIRE(first.succeeded(), first.error);
  if (!injector_) throw std::logic_error("the attempt has its own executor");
  FaultInjectingDevice& injector = *injector_;
  injector.device().trim();
  injector->failure_mode = how;
  const CapturedStderr caught;
  Index errors = 0;
  for (Index point = 0;; ++point) {
    BOOST_TEST_INFO_SCOPE("failing in way " << static_cast<int>(how) << " at " << point);
    injector->failing_call = injector->calls + point;
    const CallOutcome outcome = attempt();
    const bool was_reached = injector->calls > injector->failing_call;
    injector->failing_call = -1;

    if (outcome.error.empty()) {
      BOOST_TEST_REQUIRE(outcome.succeeded());
    } else {
      ++errors;
      const bool lacks_memory = outcome.error.starts_with("millrace: could not allocate");
      BOOST_TEST_REQUIRE((lacks_memory || outcome.error == "millrace: an injected failure"),
                         outcome.error);
      BOOST_TEST_REQUIRE(outcome.is_old_or_right());
      if (lacks_memory) BOOST_TEST((outcome.after == outcome.before));
    }
    BOOST_TEST_REQUIRE(injector->undrained == 0);

    const CallOutcome next = attempt();
    BOOST_TEST_REQUIRE(next.succeeded(), next.error);
    injector.device().trim();
    BOOST_TEST_REQUIRE(injector->live_allocations == 0);
    if (!was_reached) break;
  }
  BOOST_TEST(errors > 4);
}

}  // namespace millrace::test

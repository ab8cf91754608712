// Repeats a call with a failure at each point in turn, and checks what each failure leaves.
#include "support/injection.hpp"

#include "support/messages.hpp"

namespace millrace::test {

const detail::Context& Injection::executor_for(const detail::Context& made) {
  if (!shaky_) {
    executor_ = made;
    shaky_.emplace(made.instance).serve(made);
  }
  return executor_;
}

void Injection::fail_at_each_point(Failing how, const std::function<Aftermath()>& attempt) {
  const Aftermath first = attempt();
  BOOST_TEST_REQUIRE(first.succeeded(), first.error);
  if (!shaky_) throw std::logic_error("the attempt has its own executor");
  ShakyDevice& injector = *shaky_;
  injector.device().trim();
  injector->failing = how;
  const CaughtErrors caught;
  Index errors = 0;
  for (Index point = 0;; ++point) {
    BOOST_TEST_INFO_SCOPE("failing in way " << static_cast<int>(how) << " at " << point);
    injector->failing_call = injector->calls + point;
    const Aftermath outcome = attempt();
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

    const Aftermath next = attempt();
    BOOST_TEST_REQUIRE(next.succeeded(), next.error);
    injector.device().trim();
    BOOST_TEST_REQUIRE(injector->live_allocations == 0);
    if (!was_reached) break;
  }
  BOOST_TEST(errors > 4);
}

}  // namespace millrace::test

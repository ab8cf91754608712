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
  ShakyDevice& shaky = *shaky_;
  shaky.device().trim();
  shaky->failing = how;
  const CaughtErrors caught;
  Index errors = 0;
  for (Index point = 0;; ++point) {
    BOOST_TEST_INFO_SCOPE("failing in way " << static_cast<int>(how) << " at " << point);
    shaky->failing_call = shaky->calls + point;
    const Aftermath aftermath = attempt();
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

    const Aftermath next = attempt();
    BOOST_TEST_REQUIRE(next.succeeded(), next.error);
    shaky.device().trim();
    BOOST_TEST_REQUIRE(shaky->live_allocations == 0);
    if (!was_reached) break;
  }
  BOOST_TEST(errors > 4);
}

}  // namespace millrace::test

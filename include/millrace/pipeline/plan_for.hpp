#pragma once

#include <millrace/pipeline/detail/loop.hpp>
#include <millrace/pipeline/plan.hpp>
#include <string>

namespace millrace {

/// How `parallel_for_chunked` would run these arguments. It moves and launches nothing.
/// \throws ArgumentError, MemoryLimitError as the loop would.
template <loop_range Range, loop_body Body>
[[nodiscard]] Plan plan_for(const Executor& exec, const std::string& label, const Range& range,
                            const Body& body) {
  return detail::with_policy<Body>(&exec, range, [&]<class Policy>(const Policy& policy) {
    detail::Survey survey = detail::survey_for<Policy>(&exec, label);
    survey.copy(body);
    if (survey.must_stream()) {
      return detail::plan(exec.context(), detail::job_for(label, policy, body));
    }
    Plan in_place;
    in_place.label = label;
    return in_place;
  });
}

}  // namespace millrace

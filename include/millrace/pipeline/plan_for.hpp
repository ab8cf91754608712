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
    detail::survey_for<Policy>(&exec, label).copy(body);
    detail::Lodging lodging(exec.context(), detail::job_for(label, policy, body),
                            detail::Lodging::Purpose::plan);
    detail::Survey survey = detail::survey_for<Policy>(&exec, label);
    const Body lodged = survey.copy(lodging.copy(body));
    if (survey.must_stream()) {
      return detail::plan(exec.context(), detail::job_for(label, policy, lodged));
    }
    Plan in_place;
    in_place.label = label;
    return in_place;
  });
}

}  // namespace millrace

#pragma once

/// \file
/// What all chunked loops share: the choice between the plain call, running in place and streaming.
///
/// A `Work` is one kind of loop. It has `splittable`, whether parts of its range may run as
/// separate calls; `call(label, policy, functor)`, the Kokkos call; `in_place<How, Policy>(body)`,
/// the functor for a loop that needs no checks; and `stream(stage, policy, body)`, which fills in a
/// stage's launch.

#include <limits>
#include <millrace/core/error.hpp>
#include <millrace/pipeline/detail/binders.hpp>
#include <millrace/pipeline/detail/checks.hpp>
#include <millrace/pipeline/detail/lodging.hpp>
#include <millrace/pipeline/detail/policy.hpp>
#include <millrace/runtime/executor.hpp>
#include <string>

namespace millrace::detail {

/// Calls `action` with the policy for `range`. A count runs on the executor's instance.
template <class Body, class Range, class Action>
decltype(auto) with_policy(const Executor* exec, const Range& range, const Action& action) {
  if constexpr (std::is_class_v<Range>) {
    return action(range);
  } else {
    using Space = decltype(default_space_of<Body>());
    const auto count = static_cast<Index>(range);
    if (count < 0) throw ArgumentError("a loop cannot have " + std::to_string(count) + " turns");
    const Space* own = nullptr;
    if (exec != nullptr) {
      own = std::any_cast<Space>(&exec->context().instance.space);
      if (own == nullptr) {
        throw ArgumentError(std::string("a loop over a count runs on ") + Space::name() +
                            ", but its executor is on " + exec->context().instance.name +
                            "; give it a RangePolicy of that space");
      }
    }
    const Space space = own != nullptr ? *own : Space{};
    if constexpr (sizeof(typename Kokkos::RangePolicy<Space>::index_type) < sizeof(Index)) {
      if (count > std::numeric_limits<int>::max()) {
        return action(Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(space, 0, count));
      }
    }
    return action(Kokkos::RangePolicy<Space>(space, 0, count));
  }
}

template <class Policy>
Survey survey_for(const Executor* exec, const std::string& label) {
  return {label,
          {.rank = PolicyTraits<Policy>::rank,
           .on_host = runs_on_host<typename Policy::execution_space>,
           .always_stage = exec != nullptr && exec->options().staging == Staging::always}};
}

/// A job of one stage that has its range and its windows, and no launch yet.
template <class Policy, class Body>
Job job_for(const std::string& label, const Policy& policy, const Body& body) {
  Job job{.instance = erase(policy.space()), .stages = std::vector<Stage>(1)};
  Stage& stage = job.stages.front();
  stage.label = label;
  stage.iterations = PolicyTraits<Policy>::iterations(policy);
  Collector(stage.uses).copy(body);
  return job;
}

/// Calls `launch(policy)`, in order with the executor's instance and under its eyes.
template <class Policy, class Launch>
void launch_directly(const Executor* exec, const std::string& label, const Policy& policy,
                     bool splittable, const Launch& launch) {
  if (exec == nullptr) return launch(policy);
  using Traits = PolicyTraits<Policy>;
  const Context& context = exec->context();
  const auto* own = std::any_cast<typename Policy::execution_space>(&context.instance.space);
  const bool observed = context.options.trace || context.options.progress;
  if (!observed && own != nullptr && *own == policy.space()) return launch(policy);

  const Instance instance = erase(policy.space());
  order(context.instance, instance);
  if (observed) {
    const Iterations all = Traits::iterations(policy);
    run_observed(
        context, instance, label, all, splittable ? Traits::outermost : -1,
        [&](const Box& box) { launch(box == all.box ? policy : Traits::part(policy, box)); });
  } else {
    launch(policy);
    order(instance, context.instance);
  }
}

template <Indexing How, class Policy, class Body, class Work>
void run_in_place(const Executor* exec, const std::string& label, const Policy& policy,
                  const Body& body, const Work& work) {
  const auto functor = Work::template in_place<How, Policy>(body);
  launch_directly(exec, label, policy, Work::splittable,
                  [&](const Policy& part) { work.call(label, light<Body>(part), functor); });
}

/// Runs a body that holds windows, as its survey says.
template <class Policy, class Body, class Work>
void run_surveyed(const Executor* exec, const std::string& label, const Policy& policy,
                  const Body& body, const Work& work, const Survey& survey) {
  if (survey.must_stream() && !PolicyTraits<Policy>::iterations(policy).box.empty()) {
    Job job = job_for(label, policy, body);
    work.stream(job.stages.front(), policy, body);
    return run(exec != nullptr ? exec->context() : Executor(policy.space()).context(), job);
  }
  // Only nests of indices on a GPU gain enough from narrow offsets to pay for one more kernel.
  if constexpr (backend_of<typename Policy::execution_space> == BackendKind::cuda &&
                PolicyTraits<Policy>::rank > 1) {
    if (survey.all_narrow()) return run_in_place<Indexing::narrow>(exec, label, policy, body, work);
  }
  run_in_place<Indexing::direct>(exec, label, policy, body, work);
}

template <class Policy, class Body, class Work>
void run_policy(const Executor* exec, const std::string& label, const Policy& policy,
                const Body& body, const Work& work) {
  // A window has a copy constructor, so a body without one holds no window.
  if constexpr (!std::is_trivially_copy_constructible_v<Body>) {
    Survey survey = survey_for<Policy>(exec, label);
    const Body borrowed = survey.copy(body);
    if (survey.must_lodge()) {
      Lodging lodging(exec != nullptr ? exec->context() : Executor(policy.space()).context(),
                      job_for(label, policy, body), Lodging::Purpose::run);
      Survey lodged = survey_for<Policy>(exec, label);
      run_surveyed(exec, label, policy, lodged.copy(lodging.copy(body)), work, lodged);
      return lodging.finish();
    }
    if (survey.found_any()) return run_surveyed(exec, label, policy, borrowed, work, survey);
  }
  launch_directly(exec, label, policy, Work::splittable,
                  [&](const Policy& part) { work.call(label, part, body); });
}

template <class Range, class Body, class Work>
void run_loop(const Executor* exec, const std::string& label, const Range& range, const Body& body,
              const Work& work) {
  with_policy<Body>(exec, range,
                    [&](const auto& policy) { run_policy(exec, label, policy, body, work); });
}

}  // namespace millrace::detail

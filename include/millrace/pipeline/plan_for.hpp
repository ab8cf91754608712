#pragma once

#include <millrace/pipeline/detail/arguments.hpp>
#include <millrace/pipeline/plan.hpp>

namespace millrace {
namespace detail {

/// Work that never runs, so that a body of any kind will do.
struct Planned : NoResults {
  static Planned work() { return {}; }
  static void call(const auto& /*site*/) {}
  template <Indexing How>
  static void run_in_place(const auto& /*site*/, Binder& /*binder*/) {}
  static void launch(const auto& /*site*/, Binder& /*binder*/, const Portion& /*portion*/) {}
};

}  // namespace detail

/// How `parallel_for_chunked` would run these arguments. It moves and launches nothing.
/// \throws ArgumentError, MemoryLimitError as the loop would.
template <class... Arguments>
  requires loop_arguments<Arguments...>
[[nodiscard]] Plan plan_for(const Executor& exec, const Arguments&... arguments) {
  const auto plan = [&](const auto&... parsed) {
    return detail::with_loop(
        parsed..., [&](const detail::Loop& loop) { return detail::plan(exec.context(), loop); });
  };
  return detail::parse<detail::Planned>(plan, exec, arguments...);
}

}  // namespace millrace

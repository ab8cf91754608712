#pragma once

/// \file
/// `plan_for`, which shows how a loop would be streamed without running it.

#include <millrace/loops/detail/launch/arguments.hpp>
#include <millrace/loops/plan.hpp>

namespace millrace {
namespace detail {

/// A `Work` (see typed_loop.hpp) that never runs its body, and so accepts the body of any kind of
/// loop.
struct PlanOnlyWork : NoResults {
  static PlanOnlyWork work() { return {}; }
  static void call(const auto& /*args*/) {}
  template <Indexing How>
  static void run_in_place(const auto& /*args*/, WindowVisitor& /*visitor*/) {}
  static void launch(const auto& /*args*/, WindowVisitor& /*visitor*/,
                     const ChunkLaunch& /*chunk*/) {}
};

}  // namespace detail

/// Returns how `parallel_for_chunked` would run these arguments. It copies and launches nothing.
/// \throws ArgumentError, MemoryLimitError as the loop would.
template <class... Arguments>
  requires loop_arguments<Arguments...>
[[nodiscard]] Plan plan_for(const Executor& exec, const Arguments&... arguments) {
  const auto plan = [&](const auto&... parsed) {
    return detail::with_loop(
        parsed..., [&](const detail::Loop& loop) { return detail::plan(exec.context(), loop); });
  };
  return detail::parse<detail::PlanOnlyWork>(plan, exec, arguments...);
}

}  // namespace millrace

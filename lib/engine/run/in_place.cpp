// Runs a loop on its data where that is, as an ordinary Kokkos call.
#include "engine/run/in_place.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "runtime/call_metrics.hpp"

namespace millrace::detail {
namespace {

/// Runs a loop and records a timeline or reports progress, for which it may split the loop into
/// parts. `launch` takes the part to run, or null for the whole loop.
template <class Launch>
void run_observed(const ExecutorContext& context, const AnyExecutionSpace& instance,
                  const Loop& loop, const Launch& launch) {
  // Parts are so large that the fence after each costs next to nothing.
  constexpr Index least_part = Index{1} << 24U;
  const Options& options = context.options;
  const Iterations iterations = loop.iterations();
  const Box& all = iterations.box;
  const int index = std::max(loop.kind().split_index, 0);
  const bool split = loop.kind().split_index >= 0 && options.progress;
  const Index parts = split ? std::clamp<Index>(all.volume() / least_part, 1, 100) : 1;
  const Index step =
      std::max<Index>(1, round_up(ceil_div(all[index].size(), parts), iterations.grain[index]));

  CallMetrics metrics(options.trace);
  metrics.run_and_record(*context.state, nullptr, [&] {
    instance.fence();
    Progress progress{.label = loop.label(), .total = all.volume()};
    Box part = all;
    Index number = 0;
    do {
      part[index].end = std::min(part[index].begin + step, all[index].end);
      const auto begin = Clock::now();
      launch(part == all ? nullptr : &part);
      instance.fence();
      metrics.timeline.add(Track::compute, {loop.label(), number++}, 0, begin, Clock::now());
      progress.done += part.volume();
      const PageLock::Pause for_callback(runtime().page_lock);
      if (options.progress) options.progress(progress);
      part[index].begin = part[index].end;
    } while (part[index].begin < all[index].end);
  });
}

}  // namespace

void run_in_place(const ExecutorContext* executor, const Loop& loop, WindowVisitor* visitor,
                  OffsetWidth width) {
  const auto launch = [&](const Box* part) {
    visitor != nullptr ? loop.run_in_place(*visitor, part, width) : loop.call(part);
  };
  if (executor == nullptr) return launch(nullptr);
  const bool observed =
      executor->options.trace || executor->options.progress || process_is_traced();
  if (!observed && loop.runs_on(executor->instance)) return launch(nullptr);

  const AnyExecutionSpace instance = loop.instance();
  order_instances(executor->instance, instance);
  if (observed) return run_observed(*executor, instance, loop, launch);
  launch(nullptr);
  order_instances(instance, executor->instance);
}

}  // namespace millrace::detail

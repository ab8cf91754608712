// The entry points for a single loop, with the fast path for one that needs no transfers.
#include <algorithm>
#include <array>
#include <millrace/core/detail/text.hpp>

#include "engine/access/window_visitors.hpp"
#include "engine/fused/loop_recorder.hpp"
#include "engine/paged/paged_loop.hpp"
#include "engine/run/in_place.hpp"
#include "loops/access_sets.hpp"
#include "loops/loop_sequence.hpp"
#include "loops/mapped_aliases.hpp"
#include "loops/plain_access.hpp"
#include "loops/scoped_mapping.hpp"
#include "mapping/table/present_table.hpp"
#include "profiling/kokkos_tools.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

/// The context for a loop that was called without an executor.
ExecutorContext default_context(const Loop& loop) {
  return {.instance = loop.instance(),
          .options = environment().apply_defaults({}),
          .state = std::make_shared<ExecutorState>()};
}

/// Returns false, and runs nothing, unless the loop has iterations and no windows.
bool offer_to_recorder(const ExecutorContext* executor, const Loop& loop) {
  Stage stage = stage_of(loop);
  if (!stage.uses.empty() || WorkScope::innermost() != nullptr) return false;
  if (loop.iterations().box.empty()) return !loop.kind().has_result && any_loop_recorded();
  std::ignore = loop.destinations();  // It checks them.
  const ExecutorContext context = executor != nullptr ? *executor : default_context(loop);
  const bool holds_other_memory = holds_plain_memory(context, loop, stage.views);
  const ProfilingRegion region("loop", loop.label());
  record_or_run(context, std::move(stage), holds_other_memory);
  return true;
}

/// `executor` may be null only if no environment variable affects loops that run in place.
void run_on(const ExecutorContext* executor, const Loop& loop) {
  const std::array loops{&loop};
  if (any_chain_pending()) wait_for_dependencies(executor, loops);
  if (executor != nullptr) executor->state->throw_deferred_error();
  PlacementCheck placement(loop, executor);
  loop.visit_windows(placement);
  std::vector<Interval> reached;
  if (!placement.needs_mapping() && anything_mapped())
    reached = reached_mapped_ranges(executor, loop);
  const bool needs_table = placement.needs_mapping() || !reached.empty();
  const ViewUse& view = placement.any_view();
  const bool is_paged = view.allocation != nullptr && may_meet_spilled_pages(executor, loop, view);
  // Pages may come back now, and then no loop has to be observed.
  if (is_paged) view.allocation->memory->heap().memory().review_if_due();
  const bool may_wait =
      is_paged && !needs_table && view.allocation->memory->heap().memory().has_spilled();
  if (may_wait && offer_to_recorder(executor, loop)) return;
  // On a CPU, a body can reach a View without holding it.
  if (any_loop_recorded() && (view.allocation != nullptr || loop.kind().on_host))
    run_recorded_loops(named("loop", loop.label()) + ", as it holds windows, or no spilled View");
  if (!placement.found_any() && !needs_table) {
    run_in_place(executor, loop, nullptr);
    if (!loop.kind().has_result || !anything_mapped()) return;
    return refresh_mapped_results(executor != nullptr ? *executor : default_context(loop), loop);
  }
  if (!placement.must_stream() && !needs_table && !is_paged) {
    NonOwningCopy non_owning(loop);
    return run_in_place(executor, loop, &non_owning, placement.offset_width());
  }
  const ProfilingRegion region("loop", loop.label());
  LoopSequence(executor != nullptr ? *executor : default_context(loop), loops, RunMode::execute)
      .run({}, placement.needs_mapping() ? nullptr : &reached);
}

}  // namespace

void run(const ExecutorContext* executor, const Loop& loop) {
  if (executor != nullptr || !environment().affects_loops_in_place()) return run_on(executor, loop);
  const ExecutorContext own = default_context(loop);
  run_on(&own, loop);
}

std::shared_ptr<const Loop> shared_loop(const Loop& loop, const void* owner,
                                        void (*destroy)(const void*)) {
  return {std::shared_ptr<const void>(owner, destroy), &loop};
}

Plan plan(const ExecutorContext& executor, const Loop& loop) {
  return LoopSequence(executor, std::array{&loop}, RunMode::dry_run).plans().front();
}

Box touched_by(const Loop& loop, const WindowUse& use, const Box& range) {
  if (use.spec == nullptr) throw ArgumentError("this window stands for no array");
  // Look the window up again: on mapped data it has its `only` entry's access but a new address.
  const WindowSpec& spec = *loop.selected(use).spec;
  const AccessPattern pattern(spec, {.rank = loop.kind().rank, .box = range});
  if (std::ranges::any_of(pattern.dims, &DimAccess::wraps)) {
    throw ArgumentError(named("window", spec.label()) +
                        " wraps around in this chunk, so that no View can stand for it");
  }
  return pattern.footprint(range);
}

}  // namespace millrace::detail

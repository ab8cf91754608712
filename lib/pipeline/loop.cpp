// The entry points for a single loop, with the fast path for one that needs no transfers.
#include <algorithm>
#include <array>
#include <millrace/core/detail/text.hpp>

#include "pipeline/binders.hpp"
#include "pipeline/claims.hpp"
#include "pipeline/direct.hpp"
#include "pipeline/itinerary.hpp"
#include "pipeline/lodging.hpp"
#include "runtime/executor_state.hpp"
#include "runtime/table/table.hpp"
#include "runtime/tools.hpp"

namespace millrace::detail {
namespace {

/// The context for a loop that was called without an executor.
Context default_context(const Loop& loop) {
  return {.instance = loop.instance(),
          .options = environment().complete({}),
          .state = std::make_shared<ExecutorState>()};
}

/// `executor` may be null only if no environment variable affects loops that run in place.
void run_on(const Context* executor, const Loop& loop) {
  const std::array loops{&loop};
  if (anything_started()) wait_for_turn(executor, loops);
  if (executor != nullptr) executor->state->throw_kept_error();
  Survey placement(loop, executor);
  loop.show(placement);
  if (!placement.found_any()) {
    run_directly(executor, loop, nullptr, false);
    if (!loop.kind().has_result || !anything_mapped()) return;
    return refresh_mapped_results(executor != nullptr ? *executor : default_context(loop), loop);
  }
  if (!placement.must_stream() && !placement.must_lodge()) {
    Borrower borrower;
    return run_directly(executor, loop, &borrower, placement.all_narrow());
  }
  const ToolRegion region("loop", loop.label());
  Itinerary(executor != nullptr ? *executor : default_context(loop), loops, Purpose::run).run({});
}

}  // namespace

void run(const Context* executor, const Loop& loop) {
  if (executor != nullptr || !environment().affects_loops_in_place()) return run_on(executor, loop);
  const Context own = default_context(loop);
  run_on(&own, loop);
}

Plan plan(const Context& executor, const Loop& loop) {
  return Itinerary(executor, std::array{&loop}, Purpose::plan).plans().front();
}

Box touched_by(const Loop& loop, const Use& use, const Box& range) {
  if (use.declaration == nullptr) throw ArgumentError("this window stands for no array");
  // Look the window up again: on mapped data it has its `only` entry's access but a new address.
  const Declaration& spec = *loop.selected(use).declaration;
  const Pattern pattern(spec, {.rank = loop.kind().rank, .box = range});
  if (std::ranges::any_of(pattern.rules, &Rule::wraps)) {
    throw ArgumentError(named("window", spec.label()) +
                        " wraps around in this chunk, so that no View can stand for it");
  }
  return pattern.footprint(range);
}

}  // namespace millrace::detail

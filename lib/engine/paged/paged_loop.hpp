// Runs a loop on millrace Views while some pages of its device are spilled.
#pragma once

#include <functional>
#include <millrace/runtime/detail/executor_context.hpp>

#include "engine/access/stage.hpp"
#include "profiling/transfer_stats.hpp"
#include "runtime/loop_history.hpp"

namespace millrace::detail {

class PagedSweep;
using SweepDriver = std::function<void(PagedSweep&, LoopHistory::Entry&)>;

/// Whether a loop with Views needs `run_paged`. Otherwise it is the plain Kokkos call.
bool may_meet_spilled_pages(const ExecutorContext* executor, const Loop& loop, const ViewUse& view);

/// Observes what the first iterations of the stage touch, and streams the spilled pages that the
/// others are expected to need. Kernels reach all other pages where they are. The stage has no
/// windows. If it `holds_plain_memory` besides its Views, nothing is streamed.
/// Returns what it has moved. If there is a `driver`, that runs the sweep, which is then made even
/// if nothing can be streamed.
/// \throws AccessError if the body takes a plain pointer to an array while that is streamed.
CallTransferStats run_paged(const ExecutorContext& context, const Stage& stage,
                            bool holds_plain_memory, const SweepDriver& driver = nullptr);

/// Tells the page policy whether an array that was streamed had to travel both ways.
void note_written_share(const ViewMemory& memory, const CallTransferStats& moved);

}  // namespace millrace::detail

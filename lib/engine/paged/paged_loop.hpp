// Runs a loop on millrace Views while some pages of its device are spilled.
#pragma once

#include <millrace/runtime/detail/executor_context.hpp>

#include "engine/access/stage.hpp"

namespace millrace::detail {

/// Whether a loop with Views needs `run_paged`. Otherwise it is the plain Kokkos call.
bool may_meet_spilled_pages(const ExecutorContext* executor, const Loop& loop, const ViewUse& view);

/// Observes what the first iterations of the stage touch, and streams the spilled pages that the
/// others are expected to need. Kernels reach all other pages where they are. The stage has no
/// windows. If it `holds_plain_memory` besides its Views, nothing is streamed.
/// \throws AccessError if the body takes a plain pointer to an array while that is streamed.
void run_paged(const ExecutorContext& context, const Stage& stage, bool holds_plain_memory);

}  // namespace millrace::detail

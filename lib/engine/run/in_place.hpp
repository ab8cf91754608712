// Runs a loop on its data where that is, as an ordinary Kokkos call.
#pragma once

#include <millrace/loops/detail/launch/loop.hpp>

namespace millrace::detail {

/// Runs `loop` in order with the work on the executor's instance. If there is a `visitor`, the body
/// is copied under it and runs without bounds checks. `width` is that of its offsets.
void run_in_place(const ExecutorContext* executor, const Loop& loop, WindowVisitor* visitor,
                  OffsetWidth width = OffsetWidth::wide);

}  // namespace millrace::detail

// Orders a loop or a chain after the asynchronous chains that it depends on.
#pragma once

#include <millrace/loops/detail/launch/loop.hpp>
#include <span>

#include "runtime/runtime.hpp"

namespace millrace::detail {

/// The host memory that `loops` may read and write.
AccessSet access_set_of(std::span<const Loop* const> loops);

/// Waits for the chains that were started on `executor`, or that share memory with `loops`.
void wait_for_dependencies(const ExecutorContext* executor, std::span<const Loop* const> loops);

}  // namespace millrace::detail

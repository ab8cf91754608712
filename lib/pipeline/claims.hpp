// Orders a loop or a chain after the asynchronous chains that it depends on.
#pragma once

#include <millrace/pipeline/detail/loop.hpp>
#include <span>

#include "runtime/runtime.hpp"

namespace millrace::detail {

/// The host memory that `loops` may read and write.
Claims claims_of(std::span<const Loop* const> loops);

/// Waits for the chains that were started on `executor`, or that share memory with `loops`.
void wait_for_turn(const Context* executor, std::span<const Loop* const> loops);

}  // namespace millrace::detail

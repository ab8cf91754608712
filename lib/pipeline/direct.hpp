#pragma once

/// \file
/// Loops that run as one Kokkos call.

#include <millrace/pipeline/detail/loop.hpp>

namespace millrace::detail {

/// Runs `loop` in order with the executor's instance, and under its eyes. Without a `binder` it is
/// the plain call. With one it runs in place, on what that points its windows at.
void run_directly(const Context* executor, const Loop& loop, Binder* binder, bool narrow);

}  // namespace millrace::detail

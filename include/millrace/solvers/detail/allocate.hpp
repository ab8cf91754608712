#pragma once

/// \file
/// The one allocator of the solvers' work arrays, and their loans of a user's Views.

#include <memory>
#include <millrace/runtime/detail/executor_context.hpp>
#include <millrace/runtime/detail/view_allocation.hpp>
#include <span>
#include <vector>

namespace millrace::detail {

/// Allocates uninitialised memory for kernels in `context`, whose `state` may be null. On a device
/// it counts against the budget, and the pages of Views spill to make room. If they cannot, part of
/// the array lies on the host. Kokkos Tools see it under `label`, which must be a literal.
/// \throws AllocationError, whose message ends with `purpose`.
[[nodiscard]] std::shared_ptr<void> allocate_for_solver(const ExecutorContext& context,
                                                        const char* label, Index bytes,
                                                        const char* purpose);

/// While they live, the pages of some Views stay where they are.
using Loans = std::vector<std::shared_ptr<const void>>;
[[nodiscard]] Loans begin_loans(std::span<const ViewUse> views);

}  // namespace millrace::detail

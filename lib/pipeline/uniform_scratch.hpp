#pragma once

/// \file
/// Scratch has the host's values until a stage writes it, and a body that can read an element may
/// do so first. Yet most scratch holds one value throughout, as it did when it was allocated. The
/// device then fills in that value, and nothing is uploaded.

#include <span>

#include "pipeline/job_array.hpp"
#include "runtime/copy.hpp"
#include "runtime/host/copy_threads.hpp"

namespace millrace::detail {

/// Whether all elements of a host array that is not empty have the same bytes.
bool is_uniform(const StridedArray& array, CopyThreads& threads);

/// Sets `uniform` for each scratch array of a pass whose first window there could read it. Without
/// `threads` it reads nothing, and takes all to be uniform.
void find_uniform_scratch(std::span<Stage> stages, const IsResident& is_resident,
                          CopyThreads* threads);

/// The part of its array that the `uniform` of a use means.
Box uniform_box(const Use& use, const Iterations& iterations);

/// Sets all `elements` to the one at `value`.
Copy broadcast(const StridedArray& elements, std::byte* value);

}  // namespace millrace::detail

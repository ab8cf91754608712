// Avoids the upload of scratch. A body may read scratch before writing it, and must then see the
// host's values. But most scratch still has one value throughout, which the device can fill in.
#pragma once

#include <span>

#include "backend/copy.hpp"
#include "engine/access/alias_group.hpp"
#include "transfer/copy_threads.hpp"

namespace millrace::detail {

/// Whether all elements of a non-empty host array have the same bytes.
bool is_uniform(const StridedArray& array, CopyThreads& threads);

/// Sets `uniform` for each scratch array whose first window in `stages` could read it. If `threads`
/// is null, as in a dry run, it reads no data and assumes that every array is uniform.
void find_uniform_scratch(std::span<Stage> stages, const IsResident& is_resident,
                          CopyThreads* threads);

/// The part of the window's array that `use.uniform` names.
Box uniform_box(const WindowUse& use, const Iterations& iterations);

/// A copy that sets all `elements` to the one element at `value`.
Copy broadcast(const StridedArray& elements, std::byte* value);

}  // namespace millrace::detail

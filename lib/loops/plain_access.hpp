// Keeps a loop correct when its body also reaches memory through a View, a pointer, a reference or
// `this`. The planner cannot see such accesses, so it must not reorder or redirect them.
#pragma once

#include <span>

#include "engine/access/stage.hpp"
#include "loops/reachable_memory.hpp"

namespace millrace::detail {

class Device;

/// Whether any word of the body, outside its windows, could be an address. That is a quick test.
bool holds_any_address(const Loop& loop);

/// Whether the body holds an address, outside its windows and the Views `except`, of memory that it
/// can read or write.
bool holds_plain_memory(const ExecutorContext& executor, const Loop& loop,
                        std::span<const ViewUse> except = {});

/// Turns scratch into ordinary windows if some stage might reach it without a window.
void expose_scratch(const ExecutorContext& executor, std::span<Stage> stages);

/// The device of a loop on a GPU, or null. `executor` is null for the default options.
std::shared_ptr<Device> gpu_of(const ExecutorContext* executor, const Loop& loop);

/// What the body's kernel may reach through `this`, a reference or a pointer to an object. `gpu` is
/// null on a CPU.
ReachableMemory reachable_from(Device* gpu, const Loop& loop);

/// The error for a window on data that is reachable in that way, and that has the `obstacle`.
ArgumentError indirect_alias_error(const Stage& stage, const WindowUse& use, const char* obstacle);

/// Marks as `aliased` the windows on host arrays that the body may also reach without a window.
/// If one of them is over structs, it marks all, and the stage must run as without staging.
/// \throws ArgumentError if the body may reach structs that cannot be used where they are.
void mark_aliases(const ExecutorContext& executor, Stage& stage);

/// \throws ArgumentError if a window has been pointed at a copy of an array that the body itself
/// points into.
void refuse_mapped_aliases(const ExecutorContext& executor, const Stage& stage);

}  // namespace millrace::detail

#pragma once

namespace millrace::detail {

/// The number of cores that this process was given.
int usable_cores();

/// Lets this thread run on all of them. With OMP_PROC_BIND the main thread is bound to one core,
/// and a new thread would inherit that.
void use_all_cores();

}  // namespace millrace::detail

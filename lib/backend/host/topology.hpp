// The cores, CPU caches and memory that this process can use.
#pragma once

#include <millrace/core/index.hpp>

namespace millrace::detail {

/// The number of cores that this process was given, or fewer if its control group has a quota.
int usable_cores();

/// Lets this thread run on all of the process's cores. With OMP_PROC_BIND the main thread is bound
/// to one core, and a new thread would inherit that.
void use_all_cores();

/// The sizes of a core's own two data caches, and of the cache that all cores share.
Index l1_cache_bytes();
Index l2_cache_bytes();
Index l3_cache_bytes();

/// The host memory that this process could still take without swapping or being killed.
Index available_host_bytes();

}  // namespace millrace::detail

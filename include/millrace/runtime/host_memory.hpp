#pragma once

/// \file
/// How much host memory this process may use.

#include <cstddef>

namespace millrace {

/// The machine's memory, or the limit that a container or a batch system sets, if that is less.
std::size_t host_memory_bytes();

}  // namespace millrace

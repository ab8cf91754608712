#pragma once

#include <cstddef>

namespace millrace {

/// The host memory that this process may use in all: the machine's, or less if a container or a
/// batch system limits its control group.
std::size_t host_memory_bytes();

}  // namespace millrace

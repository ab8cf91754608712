#include <unistd.h>

#include <algorithm>
#include <millrace/runtime/host_memory.hpp>

#include "runtime/host/cgroup.hpp"

namespace millrace {

std::size_t host_memory_bytes() {
  const auto installed = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return static_cast<std::size_t>(std::min(installed, detail::cgroup_limits().memory_bytes));
}

}  // namespace millrace

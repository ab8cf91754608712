// Asks Linux and OpenMP for the cores, caches and memory of this process.
#include "backend/host/topology.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <millrace/runtime/host_memory.hpp>
#include <vector>

#include "backend/host/cgroup.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace millrace::detail {
namespace {

/// The union of this thread's cores and OpenMP's places. Both respect an MPI launcher's binding.
cpu_set_t process_cores() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(0, sizeof cores, &cores);
#ifdef _OPENMP
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(id, &cores);
  }
#endif
  return cores;
}

}  // namespace

int usable_cores() {
  const cpu_set_t cores = process_cores();
  // Threads beyond a quota would use it up early, and then all would be stopped for a while.
  const double allowed = std::min<double>(CPU_COUNT(&cores), cgroup_limits().cores);
  return std::max(1, static_cast<int>(allowed));
}

void use_all_cores() {
  const cpu_set_t cores = process_cores();
  sched_setaffinity(0, sizeof cores, &cores);
}

// The lower bounds cover a system that reports 0. The sizes are cached, as planning asks for them
// often, and the query is slow in a virtual machine.
Index l1_cache_bytes() {
  static const Index bytes = std::max<Index>(sysconf(_SC_LEVEL1_DCACHE_SIZE), 32 << 10);
  return bytes;
}

Index l2_cache_bytes() {
  static const Index bytes = std::max<Index>(sysconf(_SC_LEVEL2_CACHE_SIZE), 512 << 10);
  return bytes;
}

Index l3_cache_bytes() {
  static const Index bytes = std::max<Index>(sysconf(_SC_LEVEL3_CACHE_SIZE), 8 << 20);
  return bytes;
}

Index available_host_bytes() {
  return static_cast<Index>(std::min(read_available_bytes("/", cgroup_limits()),
                                     static_cast<double>(host_memory_bytes())));
}

}  // namespace millrace::detail

std::size_t millrace::host_memory_bytes() {
  const auto installed = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return static_cast<std::size_t>(std::min(installed, detail::cgroup_limits().memory_bytes));
}

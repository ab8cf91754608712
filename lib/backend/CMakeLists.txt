target_sources(millrace_host PRIVATE
  copy.cpp
  host/backend.cpp host/cgroup.cpp host/strided_copy.cpp host/topology.cpp
  host/virtual_memory.cpp host/worker.cpp)

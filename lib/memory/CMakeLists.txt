target_sources(millrace_host PRIVATE
  block_cache.cpp device_heap.cpp memory_pool.cpp)

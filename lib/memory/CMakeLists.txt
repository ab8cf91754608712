target_sources(millrace_host PRIVATE
  block_cache.cpp device_heap.cpp device_memory.cpp guarded_memory.cpp page_lock.cpp page_policy.cpp
  paged_range.cpp pinned_pool.cpp view_heap.cpp)

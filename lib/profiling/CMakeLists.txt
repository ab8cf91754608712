target_sources(millrace_host PRIVATE
  process_trace.cpp timeline.cpp transfer_stats.cpp)

target_sources(millrace_host PRIVATE
  dependency_tracker.cpp device.cpp environment.cpp executor_state.cpp)

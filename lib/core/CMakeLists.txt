target_sources(millrace_host PRIVATE
  box.cpp interval_set.cpp storage.cpp strided_array.cpp text.cpp)

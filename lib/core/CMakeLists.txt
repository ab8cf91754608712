target_sources(millrace_engine PRIVATE
  box.cpp
  storage.cpp
  strided_array.cpp
  text.cpp)

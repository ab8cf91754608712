target_sources(millrace_engine PRIVATE
  box.cpp
  box_set.cpp
  storage.cpp
  strided_array.cpp
  text.cpp)

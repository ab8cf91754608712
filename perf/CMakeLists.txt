find_package(benchmark REQUIRED)
millrace_program(millrace-perf SOURCES main.cpp race.cpp chain.cpp in_place.cpp link.cpp mappers.cpp stencil.cpp
                 LINK benchmark::benchmark)
if(MILLRACE_APPS)
  target_sources(millrace-perf PRIVATE dslash.cpp)
  target_link_libraries(millrace-perf PRIVATE millrace_qcd_kernels)
endif()

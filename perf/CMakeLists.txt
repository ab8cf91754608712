find_package(benchmark REQUIRED)
millrace_program(millrace-perf SOURCES main.cpp race.cpp chain.cpp in_place.cpp link.cpp mappers.cpp stencil.cpp
                 LINK benchmark::benchmark)

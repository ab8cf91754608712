find_package(benchmark REQUIRED)

option(MILLRACE_PERF_CHECK "Build the benchmarks unoptimised, only to see that they build" OFF)
mark_as_advanced(MILLRACE_PERF_CHECK)
if(MILLRACE_PERF_CHECK)
  add_compile_options(-O0)
endif()

millrace_program(millrace-perf SOURCES main.cpp timing.cpp chain.cpp loop_forms.cpp in_place.cpp streaming_1d.cpp
                                      mappers.cpp stencil.cpp sweeps.cpp solves.cpp schedules.cpp
                                      views_cg.cpp views_resident.cpp views_spilled.cpp
                 LINK benchmark::benchmark)
if(MILLRACE_APPS)
  target_sources(millrace-perf PRIVATE dslash.cpp fused_steps.cpp)
  target_link_libraries(millrace-perf PRIVATE millrace_hydro_kernels millrace_qcd_kernels)
endif()

if(TARGET millrace::sparse)
  millrace_program(millrace-sparse-perf
                   SOURCES main.cpp timing.cpp kernels_smoothers.cpp matrices.cpp sparse.cpp
                   LINK benchmark::benchmark millrace::sparse)
endif()

if(TARGET millrace::mpi)
  millrace_program(millrace-mpi-perf SOURCES timing.cpp ranks.cpp LINK benchmark::benchmark millrace::mpi)
  # Debian's hypre has no CMake package.
  find_path(HYPRE_INCLUDE_DIR HYPRE_struct_ls.h PATH_SUFFIXES hypre)
  find_library(HYPRE_LIBRARY HYPRE)
  if(HYPRE_INCLUDE_DIR AND HYPRE_LIBRARY)
    millrace_program(millrace-multigrid-perf SOURCES timing.cpp hypre_pfmg.cpp multigrid.cpp
                     LINK benchmark::benchmark millrace::mpi "${HYPRE_LIBRARY}")
    target_include_directories(millrace-multigrid-perf SYSTEM PRIVATE "${HYPRE_INCLUDE_DIR}")
  endif()
endif()

add_custom_target(benchmarks)
foreach(program IN ITEMS perf sparse-perf mpi-perf multigrid-perf stencil laplace)
  if(TARGET millrace-${program})
    add_dependencies(benchmarks millrace-${program})
  endif()
endforeach()

# Only compile/compare.py compiles these.
add_library(millrace_compile_twins OBJECT EXCLUDE_FROM_ALL compile/chunked.cpp compile/plain.cpp)
target_link_libraries(millrace_compile_twins PRIVATE millrace::millrace)
set_target_properties(millrace_compile_twins PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS ON)

# Most files do not include Kokkos. They form a target of their own, which nvcc need not compile.
add_library(millrace_host OBJECT)
foreach(folder IN ITEMS core backend profiling memory transfer runtime mapping engine loops comm solvers)
  add_subdirectory(${folder})
endforeach()
target_link_libraries(millrace_host PRIVATE fmt::fmt Threads::Threads
                                              $<$<BOOL:${Kokkos_ENABLE_OPENMP}>:OpenMP::OpenMP_CXX>)

add_library(millrace mapping/data_region.cpp runtime/executor.cpp runtime/runtime.cpp
                     profiling/kokkos_tools.cpp solvers/allocate.cpp solvers/grid/min_max.cpp
                     solvers/host_or_device.cpp
                     views/allocation.cpp views/budget.cpp
                     $<TARGET_OBJECTS:millrace_host> $<TARGET_OBJECTS:millrace_multigrid>)
add_library(millrace::millrace ALIAS millrace)
target_link_libraries(millrace PUBLIC Kokkos::kokkos PRIVATE fmt::fmt Threads::Threads)
set_target_properties(millrace PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(Kokkos_ENABLE_CUDA)
  target_sources(millrace_host PRIVATE backend/cuda/api.cpp backend/cuda/backend.cpp backend/cuda/queue.cpp
                                       backend/cuda/virtual_memory.cpp)
  # CMake would leave this folder out for nvcc_wrapper, though its host compiler does not know it.
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_headers)
  target_compile_options(millrace_host PRIVATE "SHELL:-isystem \"${cuda_headers}\"")
  target_sources(millrace PRIVATE backend/cuda/kernels.cpp)
  target_link_libraries(millrace PRIVATE CUDA::cuda_driver)
endif()

foreach(target millrace_host millrace_multigrid millrace)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                       PRIVATE .)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endforeach()
if(MILLRACE_KOKKOS_LANGUAGE)
  string(TOLOWER "${MILLRACE_KOKKOS_LANGUAGE}_std_20" standard)
  target_compile_features(millrace PUBLIC ${standard})
endif()
millrace_host_only(millrace_host)
millrace_warnings(millrace)

if(TARGET Kokkos::kokkoskernels)
  add_subdirectory(solvers/sparse)
endif()
if(TARGET MPI::MPI_CXX)
  add_subdirectory(comm/mpi)
endif()

# The engine knows nothing of Kokkos. As a target of its own, it is spared nvcc.
add_library(millrace_engine OBJECT
  core/box.cpp
  core/strided_array.cpp
  core/text.cpp
  pipeline/binders.cpp
  pipeline/declaration.cpp
  pipeline/fault.cpp
  pipeline/job.cpp
  pipeline/job_array.cpp
  pipeline/layout.cpp
  pipeline/pattern.cpp
  pipeline/pipeline.cpp
  pipeline/plan.cpp
  pipeline/planner.cpp
  pipeline/schedule.cpp
  pipeline/slot.cpp
  runtime/channel.cpp
  runtime/copy.cpp
  runtime/device.cpp
  runtime/executor_state.cpp
  runtime/host/backend.cpp
  runtime/host/copy_threads.cpp
  runtime/host/cores.cpp
  runtime/host/strided_copy.cpp
  runtime/host/worker.cpp
  runtime/memory_pool.cpp
  runtime/timeline.cpp)
target_link_libraries(millrace_engine PRIVATE fmt::fmt Threads::Threads
                                              $<$<BOOL:${Kokkos_ENABLE_OPENMP}>:OpenMP::OpenMP_CXX>)

add_library(millrace runtime/executor.cpp runtime/spaces.cpp $<TARGET_OBJECTS:millrace_engine>)
add_library(millrace::millrace ALIAS millrace)
target_link_libraries(millrace PUBLIC Kokkos::kokkos PRIVATE fmt::fmt Threads::Threads)
target_include_directories(millrace INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(millrace PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(Kokkos_ENABLE_CUDA)
  target_sources(millrace_engine PRIVATE runtime/cuda/backend.cpp runtime/cuda/queue.cpp)
  target_link_libraries(millrace_engine PRIVATE CUDA::toolkit)
  target_sources(millrace PRIVATE runtime/cuda/kernels.cpp)
  target_link_libraries(millrace PRIVATE CUDA::cuda_driver)
endif()

foreach(target millrace_engine millrace)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                       PRIVATE .)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endforeach()
millrace_host_only(millrace_engine)
millrace_warnings(millrace)

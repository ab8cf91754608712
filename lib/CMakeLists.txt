# The engine knows nothing of Kokkos. As a target of its own, it is spared nvcc.
add_library(millrace_engine OBJECT
  core/box.cpp
  core/box_set.cpp
  core/storage.cpp
  core/strided_array.cpp
  core/text.cpp
  pipeline/backfill.cpp
  pipeline/binders.cpp
  pipeline/bindings.cpp
  pipeline/chain.cpp
  pipeline/claims.cpp
  pipeline/course.cpp
  pipeline/declaration.cpp
  pipeline/direct.cpp
  pipeline/envelope.cpp
  pipeline/fault.cpp
  pipeline/footprint.cpp
  pipeline/itinerary.cpp
  pipeline/job.cpp
  pipeline/job_array.cpp
  pipeline/layout.cpp
  pipeline/load.cpp
  pipeline/load_planner.cpp
  pipeline/lodging.cpp
  pipeline/loop.cpp
  pipeline/operands.cpp
  pipeline/passes.cpp
  pipeline/pattern.cpp
  pipeline/pipeline.cpp
  pipeline/plan.cpp
  pipeline/planner.cpp
  pipeline/selection.cpp
  pipeline/slot.cpp
  pipeline/stage.cpp
  pipeline/sweep.cpp
  pipeline/sweep_planner.cpp
  pipeline/timetable.cpp
  pipeline/traffic.cpp
  runtime/agenda.cpp
  runtime/channel.cpp
  runtime/copy.cpp
  runtime/device.cpp
  runtime/environment.cpp
  runtime/executor_state.cpp
  runtime/host/backend.cpp
  runtime/host/copy_threads.cpp
  runtime/host/cores.cpp
  runtime/host/recycled.cpp
  runtime/host/strided_copy.cpp
  runtime/host/worker.cpp
  runtime/ledger.cpp
  runtime/memory_pool.cpp
  runtime/parcel.cpp
  runtime/process_trace.cpp
  runtime/table/attach.cpp
  runtime/table/block.cpp
  runtime/table/blocks.cpp
  runtime/table/call.cpp
  runtime/table/courier.cpp
  runtime/table/debt.cpp
  runtime/table/dense_index.cpp
  runtime/table/departure.cpp
  runtime/table/draft.cpp
  runtime/table/expand_structs.cpp
  runtime/table/expand_twins.cpp
  runtime/table/expansion.cpp
  runtime/table/heap.cpp
  runtime/table/hold.cpp
  runtime/table/labels.cpp
  runtime/table/lengths.cpp
  runtime/table/manifest.cpp
  runtime/table/query.cpp
  runtime/table/ranges.cpp
  runtime/table/resolve.cpp
  runtime/table/scope.cpp
  runtime/table/shipment.cpp
  runtime/table/table.cpp
  runtime/table/type.cpp
  runtime/table/unscoped.cpp
  runtime/table/update.cpp
  runtime/timeline.cpp
  solvers/driver.cpp
  solvers/grid/approach.cpp
  solvers/grid/decomposed.cpp
  solvers/grid/engine.cpp
  solvers/grid/feed.cpp
  solvers/grid/halos.cpp
  solvers/grid/in_order.cpp
  solvers/grid/iteration.cpp
  solvers/grid/launcher.cpp
  solvers/grid/layers.cpp
  solvers/grid/part.cpp
  solvers/grid/rig.cpp
  solvers/grid/slab.cpp
  solvers/grid/stream_shape.cpp
  solvers/grid/streamed.cpp
  solvers/grid/tiling.cpp
  solvers/grid/trip.cpp
  solvers/grid/weights.cpp
  solvers/grid/whole.cpp
  solvers/grid/windows.cpp
  solvers/predictor.cpp
  solvers/ranks.cpp
  solvers/residents.cpp
  solvers/stopping.cpp
  solvers/team.cpp)
target_link_libraries(millrace_engine PRIVATE fmt::fmt Threads::Threads
                                              $<$<BOOL:${Kokkos_ENABLE_OPENMP}>:OpenMP::OpenMP_CXX>)

add_library(millrace mapping/data_region.cpp runtime/executor.cpp runtime/spaces.cpp
                     runtime/tools.cpp solvers/grid/extremes.cpp
                     $<TARGET_OBJECTS:millrace_engine>)
add_library(millrace::millrace ALIAS millrace)
target_link_libraries(millrace PUBLIC Kokkos::kokkos PRIVATE fmt::fmt Threads::Threads)
set_target_properties(millrace PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(Kokkos_ENABLE_CUDA)
  target_sources(millrace_engine PRIVATE runtime/cuda/backend.cpp runtime/cuda/queue.cpp)
  # CMake would leave this folder out for nvcc_wrapper, though its host compiler does not know it.
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_headers)
  target_compile_options(millrace_engine PRIVATE "SHELL:-isystem \"${cuda_headers}\"")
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

if(TARGET Kokkos::kokkoskernels)
  add_subdirectory(solvers/sparse)
endif()
if(TARGET MPI::MPI_CXX)
  add_subdirectory(solvers/mpi)
endif()

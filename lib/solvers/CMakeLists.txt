target_sources(millrace_host PRIVATE
  cg.cpp device_copies.cpp
  driver/convergence_monitor.cpp driver/driver.cpp driver/predictor.cpp
  grid/elliptic_setup.cpp grid/input_checks.cpp grid/iteration.cpp grid/purity_check.cpp
  grid/select_strategy.cpp grid/slab_kernels.cpp grid/slab_view.cpp grid/solver_impl.cpp grid/solver_state.cpp
  grid/stencil_windows.cpp grid/subdomain.cpp
  grid/distributed/distributed_sweeps.cpp grid/distributed/halo_exchange.cpp
  grid/multigrid/coarse_axis.cpp grid/multigrid/hierarchy.cpp grid/multigrid/multigrid_cycles.cpp
  grid/multigrid/preconditioner_impl.cpp
  grid/resident/resident_sweeps.cpp
  grid/streamed/feed.cpp grid/streamed/streamed_sweeps.cpp grid/streamed/streaming_plan.cpp
  grid/streamed/trip.cpp
  grid/tiling/launcher.cpp grid/tiling/tile_sizes.cpp)

add_library(millrace_multigrid OBJECT
  grid/multigrid/constant_hierarchy.cpp grid/multigrid/vector_steps.cpp
  grid/multigrid/galerkin/galerkin_grid.cpp grid/multigrid/galerkin/galerkin_hierarchy.cpp
  grid/multigrid/galerkin/galerkin_product.cpp grid/multigrid/galerkin/halving.cpp
  grid/multigrid/galerkin/islands.cpp grid/multigrid/galerkin/star_pass.cpp)
target_link_libraries(millrace_multigrid PRIVATE Kokkos::kokkos)
millrace_warnings(millrace_multigrid)
set_target_properties(millrace_multigrid PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# A compiler might fuse the multiply and add in some copies of a loop only. The bits would then
# depend on the sizes of tiles, and so on the number of threads.
target_compile_options(millrace_multigrid PRIVATE -ffp-contract=off -fno-math-errno)
if(Kokkos_ENABLE_CUDA AND Kokkos_CXX_COMPILER_ID STREQUAL "NVIDIA")
  target_compile_options(millrace_multigrid PRIVATE --fmad=false)
endif()

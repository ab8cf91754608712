target_sources(millrace_host PRIVATE
  device_copies.cpp
  driver/convergence_monitor.cpp driver/driver.cpp driver/predictor.cpp
  grid/elliptic_setup.cpp grid/input_checks.cpp grid/iteration.cpp grid/purity_check.cpp
  grid/select_strategy.cpp grid/slab_kernels.cpp grid/slab_view.cpp grid/solver_impl.cpp grid/solver_state.cpp
  grid/stencil_windows.cpp grid/subdomain.cpp
  grid/distributed/distributed_sweeps.cpp grid/distributed/halo_exchange.cpp
  grid/resident/resident_sweeps.cpp
  grid/streamed/feed.cpp grid/streamed/streamed_sweeps.cpp grid/streamed/streaming_plan.cpp
  grid/streamed/trip.cpp
  grid/tiling/launcher.cpp grid/tiling/tile_sizes.cpp)

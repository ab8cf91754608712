target_sources(millrace_engine PRIVATE
  agenda.cpp
  channel.cpp
  copy.cpp
  device.cpp
  environment.cpp
  executor_state.cpp
  host/backend.cpp
  host/copy_threads.cpp
  host/cores.cpp
  host/recycled.cpp
  host/strided_copy.cpp
  host/worker.cpp
  ledger.cpp
  memory_pool.cpp
  parcel.cpp
  process_trace.cpp
  timeline.cpp)

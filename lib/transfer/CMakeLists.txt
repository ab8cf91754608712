target_sources(millrace_host PRIVATE
  copy_threads.cpp packed_batch.cpp transfer_channel.cpp)

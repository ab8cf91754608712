target_sources(millrace_host PRIVATE
  access_sets.cpp argument_checks.cpp captured_addresses.cpp chain.cpp fusion.cpp loop.cpp
  loop_sequence.cpp mapped_aliases.cpp plain_access.cpp plain_launch.cpp reachable_memory.cpp
  scoped_mapping.cpp selection.cpp shared_scratch.cpp window_spec.cpp)

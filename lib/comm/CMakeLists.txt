target_sources(millrace_host PRIVATE
  rank_group.cpp ranks.cpp)

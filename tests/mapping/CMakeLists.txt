# The tests of data regions and mappers, which are part of millrace-tests.
target_sources(millrace-tests PRIVATE builtin_mappers_test.cpp kokkos_containers_test.cpp struct_members_test.cpp
                                      table_model_test.cpp refusal_test.cpp rules_test.cpp swap_test.cpp
                                      nowait_test.cpp twin_test.cpp paged_views_test.cpp)

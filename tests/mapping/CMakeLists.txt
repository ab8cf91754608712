# The tests of data regions and mappers, which are part of millrace-tests.
target_sources(millrace-tests PRIVATE builtin_test.cpp kokkos_containers_test.cpp members_test.cpp
                                      model_test.cpp refusal_test.cpp rules_test.cpp swap_test.cpp
                                      timing_test.cpp twin_test.cpp)

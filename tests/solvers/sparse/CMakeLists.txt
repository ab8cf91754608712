# The tests of the sparse solvers. The test cases and their serial reference do not include Kokkos,
# and are compiled apart from the few files that do.
add_library(millrace_sparse_host_tests OBJECT
  ../../support/fault_injection.cpp ../../support/fault_injecting_device.cpp support/checks.cpp support/crs.cpp support/matrices.cpp support/serial_reference.cpp
  async_test.cpp cg_test.cpp colouring_test.cpp digest_test.cpp divergence_test.cpp exact_test.cpp
  types_and_spaces_test.cpp fault_injection_test.cpp preconditioner_test.cpp refusal_test.cpp relaxation_test.cpp
  scaling_test.cpp singular_test.cpp stopping_test.cpp streaming_test.cpp update_test.cpp)
millrace_host_only(millrace_sparse_host_tests)
target_compile_features(millrace_sparse_host_tests PUBLIC cxx_std_20)
target_compile_definitions(millrace_sparse_host_tests PUBLIC BOOST_PP_VARIADICS=1)
target_include_directories(millrace_sparse_host_tests
                           PUBLIC "${PROJECT_SOURCE_DIR}/tests" "${PROJECT_SOURCE_DIR}/include"
                                  "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(millrace_sparse_host_tests PUBLIC Boost::unit_test_framework)

millrace_program(millrace-sparse-tests
  SOURCES ../../main.cpp support/any_solver.cpp support/failing_arrays.cpp support/gmres.cpp support/krylov.cpp support/started_chains.cpp
          budget_test.cpp
  LINK millrace::sparse millrace_sparse_host_tests)
set_source_files_properties(../../main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# These tests spend their time in the library, which is fully optimised. nvcc accepts only one -O flag.
if(NOT Kokkos_ENABLE_CUDA)
  target_compile_options(millrace_sparse_host_tests PUBLIC $<$<CONFIG:Release>:-O1>)
endif()
# Kokkos Kernels' gmres calls any preconditioner through a pointer to an unrelated class.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[^ ]*undefined")
  target_compile_options(millrace-sparse-tests PRIVATE -fno-sanitize=vptr)
endif()

discover_suites(millrace-sparse-tests EXCEPT sparse_digests)
add_library_test(sparse_exact_on_7_threads COMMAND millrace-sparse-tests --run_test=sparse_exact
                 ENVIRONMENT OMP_NUM_THREADS=7 MILLRACE_TEST_EFFORT=0.2)
add_library_test(sparse_digests COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:millrace-sparse-tests>
                                        -DSUITE=sparse_digests -P "${CMAKE_CURRENT_SOURCE_DIR}/../same_digests.cmake")

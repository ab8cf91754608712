# The tests of the solvers' driver and of the grid solvers. They are a program of their own, because
# they compare bits and so must be compiled without fused multiply-adds.
add_library(millrace_solver_host_tests OBJECT
  ../support/fault_injection.cpp ../support/fault_injecting_device.cpp grid/support/any_solver.cpp grid/support/memory_limits.cpp grid/support/plain_loop.cpp grid/support/elliptic_system.cpp
  grid/bookmark_test.cpp driver/driver_test.cpp grid/fault_injection_test.cpp grid/measure_test.cpp grid/relaxation_test.cpp
  grid/streamed_property_test.cpp grid/streamed_test.cpp
  multigrid/convergence_test.cpp multigrid/problems.cpp multigrid/solver_test.cpp multigrid/tiles_test.cpp)
millrace_host_only(millrace_solver_host_tests)
target_compile_features(millrace_solver_host_tests PUBLIC cxx_std_20)
target_compile_options(millrace_solver_host_tests PUBLIC -ffp-contract=off)
target_compile_definitions(millrace_solver_host_tests PUBLIC BOOST_PP_VARIADICS=1)
target_include_directories(millrace_solver_host_tests
                           PUBLIC "${PROJECT_SOURCE_DIR}/tests" "${PROJECT_SOURCE_DIR}/include"
                                  "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(millrace_solver_host_tests PUBLIC Boost::unit_test_framework)

millrace_program(millrace-solver-tests
  SOURCES ../main.cpp grid/plane_test.cpp grid/volume_test.cpp grid/ordering_test.cpp grid/support/builtin_methods.cpp
          grid/support/host_line_stencils.cpp grid/laplace_test.cpp grid/stencil_reads_test.cpp grid/refusal_test.cpp
          grid/budget_test.cpp multigrid/compiled_solvers.cpp multigrid/reuse_test.cpp
  LINK millrace_solver_host_tests millrace_test_tool)
set_source_files_properties(../main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(Kokkos_ENABLE_CUDA)
  target_compile_options(millrace-solver-tests PRIVATE --fmad=false)
endif()

# The suites on ranks run under mpiexec, below. A new one needs only a name that starts with ranks_.
discover_suites(millrace-solver-tests EXCEPT "ranks_.*" laplace_on_ranks multigrid_digests)
add_library_test(multigrid_digests COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:millrace-solver-tests>
                 -DSUITE=multigrid_digests -P "${CMAKE_CURRENT_SOURCE_DIR}/same_digests.cmake")
foreach(threads IN ITEMS 1 3 7)
  add_library_test(exact_on_${threads}_threads COMMAND millrace-solver-tests "--run_test=exact_*"
                   ENVIRONMENT OMP_NUM_THREADS=${threads} MILLRACE_TEST_EFFORT=0.2)
endforeach()

if(NOT TARGET millrace::mpi)
  return()
endif()

target_sources(millrace_solver_host_tests PRIVATE
  grid/support/local_layers.cpp grid/support/mpi_world.cpp grid/ranks_failure_test.cpp grid/ranks_message_test.cpp grid/ranks_property_test.cpp
  grid/ranks_test.cpp)
target_link_libraries(millrace_solver_host_tests PRIVATE MPI::MPI_CXX)
target_link_libraries(millrace-solver-tests PRIVATE millrace::mpi)

function(add_ranks_test name ranks suites)
  add_test(NAME ${name}
           COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS}
                   $<TARGET_FILE:millrace-solver-tests> ${MPIEXEC_POSTFLAGS} --run_test=${suites})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 PROCESSORS ${ranks}
                       ENVIRONMENT "${launch_environment}")
endfunction()

add_ranks_test(grids_on_1_rank 1 "ranks_*")
foreach(ranks IN ITEMS 2 3 4)
  add_ranks_test(grids_on_${ranks}_ranks ${ranks} "ranks_*")
endforeach()
set_tests_properties(grids_on_3_ranks PROPERTIES LABELS library)
add_ranks_test(laplace_on_2_ranks 2 laplace_on_ranks)

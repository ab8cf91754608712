# How millrace and its apps behave towards MPI and its launchers.
if(NOT TARGET millrace::mpi)
  return()
endif()

add_executable(millrace-thread-level-test thread_level_test.cpp)
target_include_directories(millrace-thread-level-test PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_compile_features(millrace-thread-level-test PRIVATE cxx_std_20)
target_link_libraries(millrace-thread-level-test PRIVATE MPI::MPI_CXX $<LINK_ONLY:millrace::mpi>)
millrace_host_only(millrace-thread-level-test)

add_test(NAME mpi_thread_level
         COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 1 ${MPIEXEC_PREFLAGS}
                 $<TARGET_FILE:millrace-thread-level-test> ${MPIEXEC_POSTFLAGS})
set_tests_properties(mpi_thread_level PROPERTIES TIMEOUT 300 ENVIRONMENT "${launch_environment}")

millrace_program(millrace-spilled-view-test SOURCES spilled_view_test.cpp LINK MPI::MPI_CXX)
add_test(NAME mpi_on_spilled_views
         COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 1 ${MPIEXEC_PREFLAGS}
                 $<TARGET_FILE:millrace-spilled-view-test> ${MPIEXEC_POSTFLAGS})
set_tests_properties(mpi_on_spilled_views PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77
                     ENVIRONMENT "${launch_environment}")

if(MILLRACE_APPS)
  add_test(NAME mpi_launchers COMMAND "${PYTHON3_WITH_NUMPY}"
           "${PROJECT_SOURCE_DIR}/tests/apps/launcher_test.py" $<TARGET_FILE:millrace-heat>)
  set_tests_properties(mpi_launchers PROPERTIES TIMEOUT 300
                       ENVIRONMENT "${launch_environment};MPIEXEC_EXECUTABLE=${MPIEXEC_EXECUTABLE}")
endif()

# The tests of the library, of the apps and of the package.
find_package(Boost CONFIG REQUIRED COMPONENTS unit_test_framework)

set(suite_label library)
set(suite_timeout 600)
# Idle OpenMP threads would otherwise spin on the cores that the queues need.
set(suite_environment OMP_PROC_BIND=false OMP_WAIT_POLICY=passive)

# Makes a test of each top-level suite or test case of a Boost.Test program, whenever ctest starts.
# That includes the disabled ones, which need a process of their own and so run only by name.
# EXCEPT takes regular expressions for the names of those that other tests run in a special way.
function(discover_suites target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" EXCEPT)
  list(JOIN arg_EXCEPT "|" except)
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${target}-suites")
  file(GENERATE OUTPUT "${stem}-$<CONFIG>.cmake" CONTENT "\
set(program [[$<TARGET_FILE:${target}>]])
set(except [[${except}]])
set(label ${suite_label})
set(timeout ${suite_timeout})
set(environment [[${suite_environment}]])
set(cmake [[${CMAKE_COMMAND}]])
include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/discover_suites.cmake]])
")
  get_property(is_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  set(config "${CMAKE_BUILD_TYPE}")
  if(is_multi_config)
    set(config "\${CTEST_CONFIGURATION_TYPE}")
  endif()
  file(WRITE "${stem}.cmake" "include(\"${stem}-${config}.cmake\")\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${stem}.cmake")
endfunction()

# Adds a test with the settings of a discovered suite, and with further variables in its environment.
function(add_library_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set(environment ${suite_environment} ${arg_ENVIRONMENT})
  set_tests_properties(${name} PROPERTIES LABELS ${suite_label} TIMEOUT ${suite_timeout}
                       ENVIRONMENT "${environment}")
endfunction()

# Files without kernels do not link Kokkos, so nvcc is spared them.
add_library(millrace_host_tests OBJECT core/geometry_test.cpp engine/planner_test.cpp
                                       runtime/environment_test.cpp memory/device_heap_test.cpp
                                       runtime/fault_injection_test.cpp runtime/soak_test.cpp
                                       backend/cgroup_test.cpp memory/page_policy_test.cpp
                                       runtime/threads_test.cpp profiling/kokkos_tools_test.cpp
                                       support/fault_injection.cpp support/fault_injecting_device.cpp)
millrace_host_only(millrace_host_tests)
millrace_program(millrace-tests
  SOURCES main.cpp loops/failure_test.cpp loops/parallel_for_test.cpp engine/nested_test.cpp
          engine/loop_property_test.cpp engine/chain_property_test.cpp
          loops/parallel_reduce_test.cpp loops/chain_test.cpp loops/started_chain_test.cpp
          loops/algorithm_test.cpp loops/access_test.cpp loops/only_list_test.cpp
          loops/window_test.cpp loops/plain_access_test.cpp engine/scratch_test.cpp
          engine/chain_planning_test.cpp engine/flat_chain_test.cpp engine/plan_cache_test.cpp
          transfer/transfer_channel_test.cpp runtime/executor_test.cpp
          loops/miniapps/cg_test.cpp loops/miniapps/hydro_test.cpp
  LINK millrace_host_tests millrace_form_tests millrace_test_tool)
target_compile_features(millrace_host_tests PUBLIC cxx_std_20)
target_include_directories(millrace_host_tests
                           PUBLIC . "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(millrace_host_tests PUBLIC Boost::unit_test_framework)
# Boost before 1.75 thinks that nvcc has no variadic macros.
target_compile_definitions(millrace_host_tests PUBLIC BOOST_PP_VARIADICS=1)

add_library(millrace_form_tests OBJECT loops/call_forms/callback_forms.cpp loops/call_forms/for_forms.cpp loops/call_forms/reduce_forms.cpp
            loops/call_forms/scan_forms.cpp loops/call_forms/form_table_test.cpp loops/call_forms/trial.cpp loops/call_forms/window_forms.cpp
            support/operations.cpp)
target_link_libraries(millrace_form_tests PRIVATE millrace::millrace millrace_host_tests)
millrace_warnings(millrace_form_tests)
# The call forms have hundreds of kernels and hardly any data, so optimising them fully does not pay.
# nvcc accepts only one -O flag.
if(NOT Kokkos_ENABLE_CUDA)
  target_compile_options(millrace_form_tests PRIVATE $<$<CONFIG:Release>:-O1>)
endif()
if(TARGET Kokkos::kokkoskernels)
  target_sources(millrace_form_tests PRIVATE loops/call_forms/kokkos_kernels_forms.cpp)
  target_link_libraries(millrace_form_tests PUBLIC Kokkos::kokkoskernels)
  target_compile_definitions(millrace_form_tests PRIVATE MILLRACE_HAS_KOKKOS_KERNELS)
endif()

add_library(millrace_test_tool OBJECT support/tool_recorder.cpp)
target_include_directories(millrace_test_tool PRIVATE .)
target_link_libraries(millrace_test_tool PRIVATE millrace::millrace)
millrace_warnings(millrace_test_tool)

# The smallest program that holds the tests which scripts/tsan runs.
add_executable(millrace-thread-tests EXCLUDE_FROM_ALL main.cpp runtime/threads_test.cpp
                                                      support/operations.cpp)
target_include_directories(millrace-thread-tests PRIVATE . "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(millrace-thread-tests PRIVATE millrace::millrace Boost::unit_test_framework)
set_target_properties(millrace-thread-tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# main.cpp defines macros that must come before the first inclusion of Boost.Test.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(mapping)
add_subdirectory(views)

set(fills_the_card a_loop_takes_more_data_than_the_card_has_free)
discover_suites(millrace-tests EXCEPT soak ${fills_the_card})
# Waking an OpenMP team would take most of this test's time, and the thread caches of glibc would
# count as memory in use.
add_library_test(soak COMMAND millrace-tests --run_test=soak
                 ENVIRONMENT OMP_NUM_THREADS=1 GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
if(Kokkos_ENABLE_CUDA)
  target_sources(millrace-tests PRIVATE backend/cuda_test.cpp)
  add_library_test(${fills_the_card} COMMAND millrace-tests --run_test=${fills_the_card})
  set_property(TEST ${fills_the_card} PROPERTY RUN_SERIAL TRUE)
endif()

# There may be more ranks than cores, and Open MPI leaks.
set(launch_environment
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 OMP_NUM_THREADS=1
    OMP_PROC_BIND=false KOKKOS_DISABLE_WARNINGS=1 ASAN_OPTIONS=detect_leaks=0)

add_subdirectory(solvers)
if(TARGET millrace::sparse)
  add_subdirectory(solvers/sparse)
endif()

# Tests instantiate thousands of kernels, and the checks below would make most of their code.
# The library's own files keep every check.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address,undefined" AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  foreach(target IN ITEMS millrace-tests millrace_form_tests millrace-solver-tests millrace-sparse-tests)
    if(TARGET ${target})
      target_compile_options(${target} PRIVATE -g0 -fno-sanitize=alignment,vptr,pointer-overflow,object-size
                             -fno-sanitize-address-use-after-scope --param=asan-globals=0)
    endif()
  endforeach()
  # Unoptimised, this oracle takes longer than the solvers that it checks.
  set_source_files_properties(solvers/grid/support/plain_loop.cpp DIRECTORY solvers
                              PROPERTIES COMPILE_OPTIONS "-O1;-fno-sanitize=undefined")
endif()

# misuse.cpp has lines that must not compile, each with the message that it expects.
set(misuse_copy "${CMAKE_CURRENT_BINARY_DIR}/misuse.cpp")
file(TOUCH "${misuse_copy}")
add_library(misuse OBJECT EXCLUDE_FROM_ALL "${misuse_copy}")
target_compile_definitions(misuse PRIVATE MISUSE)
target_link_libraries(misuse PRIVATE millrace::millrace)
# clang stops at 20 errors, and can crash as it recovers from one.
target_compile_options(misuse PRIVATE
                       "$<$<CXX_COMPILER_ID:Clang>:-ferror-limit=0;SHELL:-Xclang -fno-recovery-ast>")
set_target_properties(misuse PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME misuse COMMAND ${CMAKE_COMMAND} "-DBUILD=${PROJECT_BINARY_DIR}" "-DCOPY=${misuse_copy}"
                             -P "${CMAKE_CURRENT_SOURCE_DIR}/misuse/check.cmake")

if(MILLRACE_APPS)
  find_package(ZLIB REQUIRED)
  add_executable(millrace-reader-tests fuzz/mutation_test.cpp fuzz/readers.cpp)
  target_include_directories(millrace-reader-tests PRIVATE .)
  target_link_libraries(millrace-reader-tests PRIVATE millrace_app_readers ZLIB::ZLIB)
  millrace_host_only(millrace-reader-tests)
  add_test(NAME mutated_files COMMAND millrace-reader-tests)
  set_tests_properties(mutated_files PROPERTIES LABELS library TIMEOUT 600)
endif()

# NumPy writes the app's input, and is the oracle for its output.
if(MILLRACE_APPS)
  function(has_numpy result candidate)
    execute_process(COMMAND "${candidate}" -c "import numpy" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed)
      set(${result} FALSE PARENT_SCOPE)
    endif()
  endfunction()
  find_program(PYTHON3_WITH_NUMPY python3 VALIDATOR has_numpy REQUIRED)
  foreach(app IN ITEMS hydro stencil qcd orbitals laplace heat solve)
    if(TARGET millrace-${app})
      add_test(NAME ${app}_app COMMAND "${PYTHON3_WITH_NUMPY}"
               "${CMAKE_CURRENT_SOURCE_DIR}/apps/${app}_test.py" $<TARGET_FILE:millrace-${app}>)
    endif()
  endforeach()
  add_test(NAME bench_tables COMMAND "${PYTHON3_WITH_NUMPY}" -B "${PROJECT_SOURCE_DIR}/perf/report/write.py" --list)
  set(topics streaming checkpoint)
  if(TARGET millrace::mpi)
    list(APPEND topics ranks)
  endif()
  foreach(app IN ITEMS laplace heat)
    foreach(topic IN LISTS topics)
      add_test(NAME ${app}_${topic} COMMAND "${PYTHON3_WITH_NUMPY}"
               "${CMAKE_CURRENT_SOURCE_DIR}/apps/${topic}_test.py" $<TARGET_FILE:millrace-${app}>)
      set_tests_properties(${app}_${topic} PROPERTIES TIMEOUT 600
                           ENVIRONMENT "MPIEXEC_EXECUTABLE=${MPIEXEC_EXECUTABLE}")
    endforeach()
  endforeach()
endif()

add_subdirectory(comm)
add_subdirectory(package)

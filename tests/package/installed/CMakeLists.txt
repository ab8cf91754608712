# A user's project, which the test `package_installed` builds against an installed millrace.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)
enable_testing()

find_package(millrace 0.1 REQUIRED)
add_executable(user ../user.cpp)
target_link_libraries(user PRIVATE millrace::millrace)
add_test(NAME user COMMAND user)

if(WITH_SPARSE)
  find_package(millrace 0.1 REQUIRED COMPONENTS sparse)
  add_executable(sparse ../../../examples/sparse.cpp)
  target_link_libraries(sparse PRIVATE millrace::sparse)
  add_test(NAME sparse COMMAND sparse)
endif()

if(WITH_MPI)
  find_package(millrace 0.1 REQUIRED COMPONENTS mpi)
  add_executable(large ../../../examples/large.cpp)
  target_link_libraries(large PRIVATE millrace::mpi)
  add_test(NAME large COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:large>)
endif()

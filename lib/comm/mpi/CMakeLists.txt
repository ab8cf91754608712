add_library(millrace_mpi_host OBJECT mpi_communicator.cpp)
target_compile_features(millrace_mpi_host PUBLIC cxx_std_20)
target_include_directories(millrace_mpi_host PRIVATE "${PROJECT_SOURCE_DIR}/include" ../..)
target_link_libraries(millrace_mpi_host PRIVATE MPI::MPI_CXX)
set_target_properties(millrace_mpi_host PROPERTIES POSITION_INDEPENDENT_CODE ON)
millrace_host_only(millrace_mpi_host)

add_library(millrace_mpi $<TARGET_OBJECTS:millrace_mpi_host>)
add_library(millrace::mpi ALIAS millrace_mpi)
target_link_libraries(millrace_mpi PUBLIC millrace MPI::MPI_CXX)
set_target_properties(millrace_mpi PROPERTIES EXPORT_NAME mpi VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

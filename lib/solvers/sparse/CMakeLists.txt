add_library(millrace_sparse_host OBJECT argument_checks.cpp)
target_link_libraries(millrace_sparse_host PRIVATE fmt::fmt)
millrace_host_only(millrace_sparse_host)

add_library(millrace_sparse setup/sweep_plan.cpp setup/colouring.cpp solver_impl.cpp sweeps/multicolour_sweeps.cpp setup/graph.cpp
                            iteration.cpp setup/row_permutation.cpp singular/left_null_vectors.cpp singular/null_space.cpp setup/omega.cpp
                            sweeps/streamed_sweeps.cpp setup/matrix_analysis.cpp sweeps/permuted_system.cpp sweeps/tile_sweeps.cpp setup/partitioning.cpp
                            setup/tile_dependencies.cpp sweeps/vector_kernels.cpp $<TARGET_OBJECTS:millrace_sparse_host>)
add_library(millrace::sparse ALIAS millrace_sparse)
target_link_libraries(millrace_sparse PUBLIC millrace Kokkos::kokkoskernels)
millrace_warnings(millrace_sparse)
# The files are short, and would each spend most of their time on the same headers.
set_target_properties(millrace_sparse PROPERTIES EXPORT_NAME sparse VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# A compiler might fuse the multiply and add in some copies of a loop only, and bits would differ.
target_compile_options(millrace_sparse PRIVATE -ffp-contract=off)

foreach(target millrace_sparse_host millrace_sparse)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/include" ../..)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endforeach()

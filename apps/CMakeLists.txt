find_package(CLI11 2 REQUIRED)

# Only files with kernels link Kokkos, as nvcc then compiles them.
add_library(millrace_app_common STATIC common/command_line.cpp common/mapping.cpp common/npy.cpp
                                       common/output_file.cpp common/progress_bar.cpp)
target_include_directories(millrace_app_common PUBLIC . "${PROJECT_SOURCE_DIR}/include")
target_compile_features(millrace_app_common PUBLIC cxx_std_20)
target_link_libraries(millrace_app_common PUBLIC CLI11::CLI11 fmt::fmt)

add_library(millrace_stencil_kernels STATIC common/kokkos_scope.cpp stencil/kernels.cpp)
target_include_directories(millrace_stencil_kernels PRIVATE .)
target_link_libraries(millrace_stencil_kernels PRIVATE millrace::millrace)

add_executable(millrace-stencil stencil/main.cpp stencil/report.cpp stencil/volumes.cpp)
target_link_libraries(millrace-stencil PRIVATE millrace_app_common millrace_stencil_kernels)
set_target_properties(millrace-stencil PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                      INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS millrace-stencil)

millrace_host_only(millrace_app_common)
millrace_host_only(millrace-stencil)
millrace_warnings(millrace_stencil_kernels)

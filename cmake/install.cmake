include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/millrace")
install(TARGETS millrace EXPORT millrace-targets)
install(DIRECTORY include/millrace TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT millrace-targets NAMESPACE millrace:: DESTINATION "${package_dir}")

# A component of its own, so that other users need no Kokkos Kernels.
if(TARGET millrace_sparse)
  install(TARGETS millrace_sparse EXPORT millrace-sparse-targets)
  install(EXPORT millrace-sparse-targets NAMESPACE millrace:: DESTINATION "${package_dir}")
endif()

configure_package_config_file(cmake/millrace-config.cmake.in millrace-config.cmake
                              INSTALL_DESTINATION "${package_dir}")
write_basic_package_version_file(millrace-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/millrace-config.cmake"
              "${PROJECT_BINARY_DIR}/millrace-config-version.cmake" DESTINATION "${package_dir}")

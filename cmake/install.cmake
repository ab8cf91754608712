include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/millrace")
install(TARGETS millrace EXPORT millrace-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/millrace TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT millrace-targets NAMESPACE millrace:: DESTINATION "${package_dir}")

# Components of their own, so that other users need neither Kokkos Kernels nor MPI.
foreach(component IN ITEMS sparse mpi)
  if(TARGET millrace_${component})
    install(TARGETS millrace_${component} EXPORT millrace-${component}-targets)
    install(EXPORT millrace-${component}-targets NAMESPACE millrace:: DESTINATION "${package_dir}")
  endif()
endforeach()

configure_package_config_file(cmake/millrace-config.cmake.in millrace-config.cmake
                              INSTALL_DESTINATION "${package_dir}")
write_basic_package_version_file(millrace-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/millrace-config.cmake"
              "${PROJECT_BINARY_DIR}/millrace-config-version.cmake" DESTINATION "${package_dir}")

# The archive that `cpack` makes: what is installed, and what bundle.cmake adds for the apps.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME "millrace-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_VERBATIM_VARIABLES ON)

if(MILLRACE_APPS)
  set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/bundle.cmake")
  set(CPACK_MILLRACE_BINDIR "${CMAKE_INSTALL_BINDIR}")
  set(CPACK_MILLRACE_LIBDIR "${CMAKE_INSTALL_LIBDIR}")
  # An installed app has no run path to a Kokkos that lies in the checkout.
  cmake_path(SET CPACK_MILLRACE_KOKKOS_LIBDIR NORMALIZE "${Kokkos_DIR}/../..")
endif()
include(CPack)

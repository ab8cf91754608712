# millrace as others get it: installed, as a subproject, and from an archive.
set(MILLRACE_SECOND_COMPILER "${CMAKE_CXX_COMPILER}" CACHE STRING "For the test package_fetched")
set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(work "${CMAKE_CURRENT_BINARY_DIR}")

# Builds the project in the folder `project` anew, and runs its tests. Further arguments go to CMake.
# Without a build type nothing is optimised, which saves most of the time.
function(add_project_test name project compiler)
  add_test(NAME ${name} COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test "${here}/${project}" "${work}/${name}" --build-generator "${CMAKE_GENERATOR}"
    --build-options --fresh "-DCMAKE_CXX_COMPILER=${compiler}" "-DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE}"
                    "-DKokkos_DIR=${Kokkos_DIR}" "-DKokkosKernels_DIR=${KokkosKernels_DIR}"
                    "-Dfmt_DIR=${fmt_DIR}" "-DMPI_CXX_COMPILER=${MPI_CXX_COMPILER}" ${ARGN}
    --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure --no-tests=error)
  set_tests_properties(${name} PROPERTIES LABELS package TIMEOUT 1200 COST 100
                       ENVIRONMENT "${launch_environment}")
endfunction()

# Runs SCRIPT.cmake before the test `user`. It makes the folder TO from the folder FROM.
function(prepare user script from to)
  add_test(NAME package_${script}
           COMMAND ${CMAKE_COMMAND} "-DFROM=${from}" "-DTO=${to}" -P "${here}/${script}.cmake")
  set_tests_properties(package_${script} PROPERTIES LABELS package FIXTURES_SETUP ${script})
  set_tests_properties(${user} PROPERTIES FIXTURES_REQUIRED ${script})
endfunction()

set(subproject -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DMILLRACE_WERROR=${MILLRACE_WERROR}
               -DKOKKOS_HAS_LANGUAGE=${MILLRACE_KOKKOS_LANGUAGE})
add_project_test(package_subdirectory parent "${CMAKE_CXX_COMPILER}" ${subproject}
                 "-DFOLDER=${PROJECT_SOURCE_DIR}")
add_project_test(package_fetched parent "${MILLRACE_SECOND_COMPILER}" ${subproject}
                 "-DREPOSITORY=file://${work}/repository")
prepare(package_fetched make_repository "${PROJECT_SOURCE_DIR}" "${work}/repository")

if(MILLRACE_INSTALL)
  add_project_test(package_installed installed "${CMAKE_CXX_COMPILER}" "-DCMAKE_PREFIX_PATH=${work}/moved"
                   "-DWITH_MPI=$<TARGET_EXISTS:millrace::mpi>" "-DWITH_SPARSE=$<TARGET_EXISTS:millrace::sparse>")
  prepare(package_installed install_and_move "${PROJECT_BINARY_DIR}" "${work}/moved")
endif()

if(MILLRACE_INSTALL AND MILLRACE_APPS AND PROJECT_IS_TOP_LEVEL)
  add_test(NAME package_archive COMMAND "${PYTHON3_WITH_NUMPY}" "${here}/archive_test.py"
                                        "${CMAKE_CPACK_COMMAND}" "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}")
  set_tests_properties(package_archive PROPERTIES LABELS package TIMEOUT 600 ENVIRONMENT "${launch_environment}")
endif()

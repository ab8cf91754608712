# A user's project that builds millrace as a part of itself, from a FOLDER or a git REPOSITORY.
cmake_minimum_required(VERSION 3.25)
project(parent VERSION 1.0 LANGUAGES CXX)
enable_testing()
# A Kokkos with CUDA would force this.
set(CMAKE_CXX_EXTENSIONS OFF)
include(FetchContent)
include(intrusions.cmake)

# Such a Kokkos needs its language in the topmost folder that links it.
if(KOKKOS_HAS_LANGUAGE)
  find_package(Kokkos REQUIRED)
  set(with_kernels ../user.cpp)
  include(../language.cmake)
endif()

list_settings(before)
if(REPOSITORY)
  # Each run of the test has a new repository, which an earlier clone could not follow.
  file(REMOVE_RECURSE "${FETCHCONTENT_BASE_DIR}")
  FetchContent_Declare(millrace GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(millrace)
else()
  add_subdirectory("${FOLDER}" millrace)
endif()
refuse_changed_settings(before)
refuse_exported_flags()
refuse_extras("${millrace_SOURCE_DIR}")

add_executable(user ../user.cpp)
target_link_libraries(user PRIVATE millrace::millrace)
if(MILLRACE_WERROR)
  target_compile_options(user PRIVATE -Wall -Wextra -Wshadow $<$<COMPILE_LANGUAGE:CXX>:-Werror>)
endif()
add_test(NAME user COMMAND user)

install(FILES CMakeLists.txt DESTINATION .)
add_test(NAME only_the_parent_installs
         COMMAND ${CMAKE_COMMAND} --install "${PROJECT_BINARY_DIR}" --prefix "${PROJECT_BINARY_DIR}/prefix")
set_tests_properties(only_the_parent_installs PROPERTIES
                     PASS_REGULAR_EXPRESSION "^-- Install configuration[^\n]*\n[^\n]*/CMakeLists.txt\n$")

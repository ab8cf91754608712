# Each example checks its own result.
foreach(example guide multigrid particles porting relaxation smooth views)
  millrace_program(example-${example} SOURCES ${example}.cpp)
  add_test(NAME example_${example} COMMAND example-${example})
endforeach()
if(TARGET Kokkos::kokkoskernels)
  target_link_libraries(example-guide PRIVATE Kokkos::kokkoskernels)
  target_compile_definitions(example-guide PRIVATE MILLRACE_HAS_KOKKOS_KERNELS)
endif()

# Tests that the C++ blocks of a page (README, or one under docs/) are in the named examples.
function(page_quotes_example page)
  set(path "docs/${page}.md")
  if(page STREQUAL "README")
    set(path README.md)
  endif()
  list(TRANSFORM ARGN REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/\\0.cpp" OUTPUT_VARIABLE sources)
  add_test(NAME ${page}_page
           COMMAND ${CMAKE_COMMAND} "-DPAGE=${PROJECT_SOURCE_DIR}/${path}" "-DSOURCES=${sources}"
                   -P "${PROJECT_SOURCE_DIR}/tests/docs/code_blocks.cmake")
endfunction()
foreach(page chains loops mappers windows)
  page_quotes_example(${page} guide)
endforeach()
page_quotes_example(fusion views)
page_quotes_example(multigrid multigrid)
page_quotes_example(porting porting)
page_quotes_example(solvers relaxation)
page_quotes_example(views views)
# The test `package_installed` builds and runs sparse.cpp and large.cpp.
page_quotes_example(README guide multigrid relaxation sparse views)
page_quotes_example(sparse sparse)
page_quotes_example(large large)

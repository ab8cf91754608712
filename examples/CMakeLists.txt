# Each example checks its own result.
foreach(example particles porting relaxation smooth)
  millrace_program(example-${example} SOURCES ${example}.cpp)
  add_test(NAME example_${example} COMMAND example-${example})
endforeach()

function(page_quotes_example page example)
  add_test(NAME ${page}_page
           COMMAND ${CMAKE_COMMAND} "-DPAGE=${PROJECT_SOURCE_DIR}/docs/${page}.md"
                   "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/${example}.cpp"
                   -P "${PROJECT_SOURCE_DIR}/tests/docs/code_blocks.cmake")
endfunction()
page_quotes_example(porting porting)
page_quotes_example(solvers relaxation)
# The test `package` builds and runs these.
page_quotes_example(sparse sparse)
page_quotes_example(large large)

# Each example checks its own result.
foreach(example particles porting smooth)
  millrace_program(example-${example} SOURCES ${example}.cpp)
  add_test(NAME example_${example} COMMAND example-${example})
endforeach()

add_test(NAME porting_page
         COMMAND ${CMAKE_COMMAND} "-DPAGE=${PROJECT_SOURCE_DIR}/docs/porting.md"
                 "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/porting.cpp"
                 -P "${PROJECT_SOURCE_DIR}/tests/docs/code_blocks.cmake")

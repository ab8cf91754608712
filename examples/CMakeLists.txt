# Each example checks its own result.
foreach(example particles smooth)
  millrace_program(example-${example} SOURCES ${example}.cpp)
  add_test(NAME example_${example} COMMAND example-${example})
endforeach()

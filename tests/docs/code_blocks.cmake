# Usage: cmake -DPAGE=page.md -DSOURCE=program.cpp -P code_blocks.cmake
# Fails unless each C++ block of the page is in the program, but for its spacing.
file(READ "${PAGE}" rest)
file(READ "${SOURCE}" source)
string(REGEX REPLACE "[ \n]+" " " source "${source}")

if(NOT rest MATCHES "```cpp\n")
  message(FATAL_ERROR "${PAGE} has no C++ block")
endif()
while(rest MATCHES "```cpp\n([^`]*)(.*)")
  set(block "${CMAKE_MATCH_1}")
  set(rest "${CMAKE_MATCH_2}")
  string(REGEX REPLACE "[ \n]+" " " words "${block}")
  string(FIND "${source}" "${words}" position)
  if(position EQUAL -1)
    message(SEND_ERROR "This block of ${PAGE} is not in ${SOURCE}:\n${block}")
  endif()
endwhile()

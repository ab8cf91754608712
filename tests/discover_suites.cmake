# Adds a test for each suite of a Boost.Test program. ctest reads this file each time that it starts.
# `discover_suites` in CMakeLists.txt sets the variables `program`, `except`, `label`, `timeout`,
# `environment` and `cmake`, and includes this file.

execute_process(COMMAND "${program}" --list_content --report_sink=stdout TIMEOUT 120
                RESULT_VARIABLE result OUTPUT_VARIABLE content ERROR_VARIABLE errors)

# Only top-level names start a line. A star follows an enabled one, a space follows a disabled one,
# and then may come a description.
string(REGEX REPLACE "([* ]): [^\n]*" "\\1" lines "${content}")
string(REPLACE "\n" "\n\n" lines "\n${lines}")
string(REGEX MATCHALL "\n[A-Za-z0-9_]+[* ]\n" lines "${lines}")

# A template test outside a suite has a name such as `test<int>`, which would be skipped.
if(NOT result EQUAL 0 OR NOT lines OR "\n${content}" MATCHES "\n[A-Za-z0-9_]+<")
  # An error here would also stop the tests of the programs that were built. So a test prints the
  # reason, and WILL_FAIL turns its success into a failure.
  get_filename_component(name "${program}" NAME)
  add_test(${name}_lists_its_suites "${cmake}" -E echo
           "${program} is not built, or has a template test outside a suite. Listing its tests gave: ${result}\n${content}${errors}")
  set_tests_properties(${name}_lists_its_suites PROPERTIES LABELS ${label} WILL_FAIL TRUE)
  return()
endif()

foreach(line IN LISTS lines)
  string(REGEX MATCH "[A-Za-z0-9_]+" suite "${line}")
  if(NOT suite MATCHES "^(${except})$")
    add_test(${suite} "${program}" --run_test=${suite})
    set_tests_properties(${suite} PROPERTIES LABELS ${label} TIMEOUT ${timeout}
                         ENVIRONMENT "${environment}")
  endif()
endforeach()

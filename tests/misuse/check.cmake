# Builds the target `misuse` in BUILD, from a COPY of misuse.cpp. Each line after a comment
# `// error: MESSAGE` must be blamed, and there must be as many errors that match a message as lines
# that expect it.
#
# After an error nvcc instantiates no more functions. So the lines that got theirs are dropped, and
# the rest is built again, for as long as that helps.
file(READ "${CMAKE_CURRENT_LIST_DIR}/misuse.cpp" source)
if(NOT source MATCHES "\n// error: ")
  message(FATAL_ERROR "misuse.cpp expects no error")
endif()

while(source MATCHES "\n// error: ")
  file(WRITE "${COPY}" "${source}")
  execute_process(COMMAND "${CMAKE_COMMAND}" --build "${BUILD}" --target misuse
                  OUTPUT_VARIABLE output ERROR_VARIABLE output)
  string(REGEX REPLACE "[][;]" " " output "${output}")

  set(rest "${source}")
  set(kept "")
  set(missing "")
  while(rest MATCHES "\n// error: ([^\n]*)\n[^\n]*")
    set(case "${CMAKE_MATCH_0}")
    set(expected "${CMAKE_MATCH_1}")
    string(FIND "${rest}" "${case}" begin)
    string(SUBSTRING "${rest}" 0 ${begin} before)
    string(LENGTH "${before}${case}" end)
    string(SUBSTRING "${rest}" ${end} -1 rest)
    string(APPEND kept "${before}")
    string(REGEX REPLACE "[^\n]" "" breaks "${kept}\n\n\n")
    string(LENGTH "${breaks}" line)

    # nvcc prints a backtick as a question mark.
    string(REPLACE "`" "." pattern "${expected}")
    string(REGEX MATCH "error[^\n]*${pattern}" error "${output}")
    if(error AND output MATCHES "misuse.cpp[:(]${line}[:)]|line ${line} of [^\n]*misuse.cpp")
      # Each error serves one line.
      string(FIND "${output}" "${error}" at)
      string(SUBSTRING "${output}" 0 ${at} head)
      math(EXPR at "${at} + 1")
      string(SUBSTRING "${output}" ${at} -1 tail)
      set(output "${head}${tail}")
      string(APPEND kept "\n\n")
    else()
      string(APPEND kept "${case}")
      string(APPEND missing "\n  Line ${line} did not get the error: ${expected}")
    endif()
  endwhile()
  if("${kept}${rest}" STREQUAL source)
    message(FATAL_ERROR "${missing}")
  endif()
  set(source "${kept}${rest}")
endwhile()

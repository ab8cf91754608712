# Runs SUITE of PROGRAM on several thread counts, and fails unless it prints the same digests on all.
foreach(threads IN ITEMS 1 3 7)
  set(ENV{OMP_NUM_THREADS} ${threads})
  execute_process(COMMAND "${PROGRAM}" --run_test=${SUITE}
                  OUTPUT_VARIABLE output ERROR_VARIABLE output RESULT_VARIABLE failed)
  string(REGEX MATCHALL "digest of [^\n]*\n" digests "${output}")
  if(failed OR NOT digests)
    message(FATAL_ERROR "It failed on ${threads} threads:\n${output}")
  elseif(threads EQUAL 1)
    set(expected "${digests}")
  elseif(NOT digests STREQUAL expected)
    message(FATAL_ERROR "One thread gave\n" ${expected} "but ${threads} gave\n" ${digests})
  endif()
endforeach()

# Installs the build FROM, and then moves the prefix to TO.
set(first "${TO}.first")
file(REMOVE_RECURSE "${first}" "${TO}")
execute_process(COMMAND "${CMAKE_COMMAND}" --install "${FROM}" --prefix "${first}" OUTPUT_QUIET
                COMMAND_ERROR_IS_FATAL ANY)
file(RENAME "${first}" "${TO}")

# The source and the build are still there, so a user's project would not notice a path into them.
load_cache("${FROM}" READ_WITH_PREFIX "" millrace_SOURCE_DIR)
file(GLOB_RECURSE package_files "${TO}/*.cmake")
foreach(file IN LISTS package_files)
  file(READ "${file}" text)
  foreach(tree IN ITEMS "${FROM}" "${millrace_SOURCE_DIR}")
    string(FIND "${text}" "${tree}/" position)
    if(NOT position EQUAL -1)
      message(SEND_ERROR "${file} names ${tree}")
    endif()
  endforeach()
endforeach()

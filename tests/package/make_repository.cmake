# Commits the library's files in FROM to a new git repository TO. FROM need not be a checkout, and
# its files count as they are now.
file(REMOVE_RECURSE "${TO}")
foreach(part IN ITEMS CMakeLists.txt LICENSE cmake include lib)
  file(COPY "${FROM}/${part}" DESTINATION "${TO}")
endforeach()

function(git)
  execute_process(COMMAND git ${ARGN} WORKING_DIRECTORY "${TO}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()
set(ENV{GIT_CONFIG_GLOBAL} /dev/null)
git(init --quiet --initial-branch=main)
git(add --all)
git(-c user.name=test -c user.email=test@example.invalid commit --quiet --message=millrace)

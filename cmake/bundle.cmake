# CPack runs this on the files that it is about to archive. It adds the shared libraries that the
# apps load from outside the system's folders, and makes the apps forget where those came from.
cmake_minimum_required(VERSION 3.25)
set(top "${CPACK_TEMPORARY_DIRECTORY}")
set(libdir "${CPACK_MILLRACE_LIBDIR}")
file(GLOB apps "${top}/${CPACK_MILLRACE_BINDIR}/*")

# MPI must match the machine's launcher, and CUDA its driver, wherever they are installed.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${apps} RESOLVED_DEPENDENCIES_VAR libraries
     DIRECTORIES "${CPACK_MILLRACE_KOKKOS_LIBDIR}"
     PRE_EXCLUDE_REGEXES "^lib(mpi|cuda|cublas|cusolver|cusparse|millrace)"
     POST_EXCLUDE_REGEXES "^(/usr)?/lib(64)?/")
list(TRANSFORM libraries REPLACE "/[^/]*$" "" OUTPUT_VARIABLE origins)

foreach(app IN LISTS apps)
  file(READ_ELF "${app}" RPATH old_style RUNPATH new_style)
  set(folders ${old_style} ${new_style})
  list(REMOVE_ITEM folders "" ${origins})
  list(JOIN folders ":" rpath)
  file(RPATH_SET FILE "${app}" NEW_RPATH "${rpath}")
  unset(old_style)
  unset(new_style)
endforeach()

set(loader ${libraries})
list(FILTER loader INCLUDE REGEX "/ld-linux[^/]*$")
if(NOT loader)
  file(COPY ${libraries} DESTINATION "${top}/${libdir}" FOLLOW_SYMLINK_CHAIN)
  return()
endif()

# The apps need a C library of their own, as with scripts/debian-kokkos. All its parts come along,
# since the system's libraries may ask for any of them, and get a folder that no linker searches.
cmake_path(GET loader PARENT_PATH loader_folder)
cmake_path(GET loader FILENAME loader_name)
file(GLOB c_library "${loader_folder}/*.so.*")
file(COPY ${libraries} ${c_library} DESTINATION "${top}/${libdir}/millrace" FOLLOW_SYMLINK_CHAIN)

# A program can name its loader only by an absolute path, so a script takes its place.
file(MAKE_DIRECTORY "${top}/libexec")
foreach(app IN LISTS apps)
  cmake_path(GET app FILENAME name)
  file(RENAME "${app}" "${top}/libexec/${name}")
  configure_file("${CMAKE_CURRENT_LIST_DIR}/launcher.sh.in" "${app}" @ONLY)
endforeach()

# For a Kokkos built with Kokkos_ENABLE_COMPILE_AS_CMAKE_LANGUAGE. It gives its flags only to files
# of CMake's language CUDA or HIP, and sends no C++ file to the GPU's compiler.
foreach(language IN ITEMS CUDA HIP)
  if(Kokkos_ENABLE_COMPILE_AS_CMAKE_LANGUAGE AND Kokkos_ENABLE_${language})
    set(MILLRACE_KOKKOS_LANGUAGE ${language})
  endif()
endforeach()
if(NOT MILLRACE_KOKKOS_LANGUAGE)
  return()
endif()

set(language ${MILLRACE_KOKKOS_LANGUAGE})
# CMake's default need not be the architecture that Kokkos was built for.
if(Kokkos_${language}_ARCHITECTURES)
  set(CMAKE_${language}_ARCHITECTURES ${Kokkos_${language}_ARCHITECTURES})
endif()
if(NOT CMAKE_${language}_COMPILER_LOADED)
  # The files with and without kernels must use one standard library.
  if(language STREQUAL "CUDA" AND NOT CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
    set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CXX_COMPILER}")
  endif()
  enable_language(${language})
endif()
set(CMAKE_${language}_STANDARD 20)
set(CMAKE_${language}_EXTENSIONS OFF)

# Gives that language to the sources of all targets in `folder` and below, but for those of the
# targets that have been passed to `millrace_host_only`.
function(millrace_set_kokkos_language folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  set(for_kokkos "")
  set(for_host "")
  foreach(target IN LISTS targets)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    get_property(is_host_only TARGET ${target} PROPERTY MILLRACE_HOST_ONLY)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}" NORMALIZE)
      if(is_host_only)
        list(APPEND for_host "${source}")
      else()
        list(APPEND for_kokkos "${source}")
      endif()
    endforeach()
  endforeach()
  # All targets of a folder see one language for a file.
  list(REMOVE_ITEM for_kokkos ${for_host} "")
  if(for_kokkos)
    set_source_files_properties(${for_kokkos} DIRECTORY "${folder}"
                                PROPERTIES LANGUAGE ${MILLRACE_KOKKOS_LANGUAGE})
  endif()

  get_directory_property(folders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(below IN LISTS folders)
    millrace_set_kokkos_language("${below}")
  endforeach()
endfunction()
cmake_language(DEFER CALL millrace_set_kokkos_language "${PROJECT_SOURCE_DIR}")

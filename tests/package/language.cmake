# What Kokkos asks of its users if it was built with Kokkos_ENABLE_COMPILE_AS_CMAKE_LANGUAGE: the
# files that include it, here the list `with_kernels`, are in its language.
if(Kokkos_COMPILE_LANGUAGE MATCHES "CUDA|HIP")
  set(CMAKE_${Kokkos_COMPILE_LANGUAGE}_ARCHITECTURES ${Kokkos_${Kokkos_COMPILE_LANGUAGE}_ARCHITECTURES})
  enable_language(${Kokkos_COMPILE_LANGUAGE})
  set_source_files_properties(${with_kernels} PROPERTIES LANGUAGE ${Kokkos_COMPILE_LANGUAGE})
endif()

# The project's own warnings. They never reach a user's targets.
function(millrace_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wnon-virtual-dtor)
  if(MILLRACE_WERROR)
    target_compile_options(${target} PRIVATE
                           $<IF:$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>,-Xcompiler=-Werror,-Werror>)
  endif()
endfunction()

# Targets without kernels must go to the host compiler, as nvcc cannot read fmt. They do so by
# themselves unless Kokkos's nvcc_wrapper is the C++ compiler, which has a flag for it.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(--host-only MILLRACE_NVCC_WRAPPER)
function(millrace_host_only target)
  millrace_warnings(${target})
  set_target_properties(${target} PROPERTIES MILLRACE_HOST_ONLY ON)
  if(MILLRACE_NVCC_WRAPPER)
    target_compile_options(${target} PRIVATE --host-only)
  endif()
endfunction()

# A program of this project, linked with the library.
function(millrace_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE millrace::millrace ${arg_LINK})
  millrace_warnings(${name})
endfunction()

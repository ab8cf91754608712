find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PNG 1.6.22 REQUIRED)
find_package(ZLIB REQUIRED)

# The files are short, so separate builds would spend most of their time on the same headers.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Only targets with kernels use Kokkos's compile options, because those send a file to nvcc.
add_library(millrace_app_readers STATIC
            common/checkpoint/format.cpp common/io/mapped_file.cpp common/io/npy.cpp
            common/io/text_parsing.cpp heat/text_file.cpp laplace/checkpoint_state.cpp
            solve/line_reader.cpp solve/matrix_file.cpp solve/matrix_market.cpp)
target_include_directories(millrace_app_readers PUBLIC . "${PROJECT_SOURCE_DIR}/include")
target_compile_features(millrace_app_readers PUBLIC cxx_std_20)
target_link_libraries(millrace_app_readers PUBLIC fmt::fmt
                                           PRIVATE ZLIB::ZLIB $<LINK_ONLY:millrace::millrace>)
millrace_host_only(millrace_app_readers)

add_library(millrace_app_common STATIC
            common/cli/flags.cpp common/io/output_file.cpp common/io/paths.cpp common/cli/progress_bar.cpp
            common/cli/run_app.cpp common/cli/signals.cpp common/cli/solve_flags.cpp common/io/png.cpp)
target_link_libraries(millrace_app_common PUBLIC millrace_app_readers CLI11::CLI11
                                                 nlohmann_json::nlohmann_json Threads::Threads
                                          PRIVATE PNG::PNG)
millrace_host_only(millrace_app_common)

add_library(millrace_app_kokkos STATIC common/cli/kokkos_scope.cpp)
target_include_directories(millrace_app_kokkos PUBLIC .)
target_link_libraries(millrace_app_kokkos PRIVATE millrace::millrace)
millrace_warnings(millrace_app_kokkos)

# The ranks of the grid apps, and their 2D fields with files, pictures and checkpoints.
add_library(millrace_app_grids STATIC
            common/cli/checkpoint_flags.cpp common/checkpoint/reader.cpp common/checkpoint/writer.cpp
            common/mpi/mpi_main.cpp common/io/npy_grid.cpp common/mpi/partition.cpp common/field/field_writer.cpp
            common/io/shared_file.cpp common/field/field_statistics.cpp common/field/device_usage.cpp common/mpi/mpi_session.cpp)
target_link_libraries(millrace_app_grids PUBLIC millrace_app_common millrace_app_kokkos
                                         PRIVATE ZLIB::ZLIB $<LINK_ONLY:millrace::millrace>)
millrace_host_only(millrace_app_grids)
if(TARGET millrace::mpi)
  target_link_libraries(millrace_app_grids PRIVATE MPI::MPI_CXX $<LINK_ONLY:millrace::mpi>)
  target_compile_definitions(millrace_app_grids PRIVATE MILLRACE_HAS_MPI)
endif()

# Builds millrace-NAME from the HOST files, and the library millrace_NAME_kernels from the KERNELS.
function(millrace_app name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HOST;KERNELS")
  list(TRANSFORM arg_HOST PREPEND ${name}/)
  list(TRANSFORM arg_KERNELS PREPEND ${name}/)
  set(kernels millrace_${name}_kernels)

  add_library(${kernels} STATIC ${arg_KERNELS})
  target_include_directories(${kernels} PUBLIC .)
  target_link_libraries(${kernels} PUBLIC millrace_app_kokkos PRIVATE millrace::millrace)
  millrace_warnings(${kernels})

  add_executable(millrace-${name} ${arg_HOST})
  target_link_libraries(millrace-${name} PRIVATE millrace_app_common ${kernels})
  millrace_host_only(millrace-${name})
  if(MILLRACE_INSTALL)
    set_target_properties(millrace-${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                          INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
    install(TARGETS millrace-${name})
  endif()
endfunction()

millrace_app(stencil HOST main.cpp report.cpp volumes.cpp KERNELS kernels.cpp)

# The solver of millrace-hydro is compiled twice. millrace_hydro_kernels offers both builds.
set(hydro_solver flow.cpp measure.cpp problems.cpp sweep.cpp time_loop.cpp walls.cpp)
millrace_app(hydro HOST exact_sod.cpp frames.cpp main.cpp report.cpp KERNELS ${hydro_solver})
list(TRANSFORM hydro_solver PREPEND hydro/)
add_library(millrace_hydro_plain STATIC ${hydro_solver})
target_include_directories(millrace_hydro_plain PRIVATE .)
target_compile_definitions(millrace_hydro_plain PRIVATE HYDRO_PLAIN)
target_link_libraries(millrace_hydro_plain PRIVATE millrace::millrace)
millrace_warnings(millrace_hydro_plain)
target_link_libraries(millrace_hydro_kernels PRIVATE millrace_hydro_plain)
# The two builds must give the same bits, but a compiler may fuse other multiply-adds in each.
foreach(build IN ITEMS millrace_hydro_kernels millrace_hydro_plain)
  if(Kokkos_ENABLE_CUDA AND Kokkos_CXX_COMPILER_ID STREQUAL "NVIDIA")
    target_compile_options(${build} PRIVATE --fmad=false)
  else()
    target_compile_options(${build} PRIVATE -ffp-contract=off)
  endif()
endforeach()

millrace_app(qcd HOST files.cpp main.cpp report.cpp
             KERNELS checks.cpp dslash.cpp experiment.cpp field.cpp random.cpp)

millrace_app(laplace HOST main.cpp problem.cpp report.cpp settings.cpp solve.cpp
             KERNELS solver.cpp)
millrace_app(heat HOST time_loop.cpp frames.cpp main.cpp initial_state.cpp report.cpp KERNELS simulation.cpp)
target_link_libraries(millrace-laplace PRIVATE millrace_app_grids)
target_link_libraries(millrace-heat PRIVATE millrace_app_grids)

if(TARGET Kokkos::kokkoskernels)
  find_package(Eigen3 REQUIRED NO_MODULE)
  millrace_app(orbitals HOST basis.cpp eigensystem.cpp main.cpp report.cpp
               KERNELS algebra.cpp hamiltonian.cpp minimiser.cpp observables.cpp solver.cpp state.cpp)
  target_link_libraries(millrace-orbitals PRIVATE Eigen3::Eigen)
  target_link_libraries(millrace_orbitals_kernels PRIVATE Kokkos::kokkoskernels)
else()
  message(STATUS "Skipping millrace-orbitals: it needs Kokkos Kernels (set KokkosKernels_ROOT)")
endif()

if(TARGET millrace::sparse)
  millrace_app(solve HOST gmres.cpp main.cpp matrix.cpp report.cpp settings.cpp method_selection.cpp
                          vector_file.cpp
               KERNELS solver_backend.cpp)
  target_link_libraries(millrace_solve_kernels PRIVATE millrace::sparse)
else()
  message(STATUS "Skipping millrace-solve: it needs Kokkos Kernels (set KokkosKernels_ROOT)")
endif()

# -O3 spends long on variants of Kokkos Kernels that never run. nvcc takes only one such flag.
foreach(kernels IN ITEMS millrace_orbitals_kernels millrace_solve_kernels)
  if(TARGET ${kernels} AND NOT Kokkos_ENABLE_CUDA)
    target_compile_options(${kernels} PRIVATE $<$<CONFIG:Release>:-O2>)
  endif()
endforeach()

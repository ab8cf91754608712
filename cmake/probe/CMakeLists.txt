# Lists the dependencies that CMake cannot find, for scripts/configure.
cmake_minimum_required(VERSION 3.25)
project(probe LANGUAGES CXX)

function(probe description)
  find_package(${ARGN} QUIET)
  if(NOT ${ARGV1}_FOUND OR (ARGV1 STREQUAL "Kokkos" AND Kokkos_VERSION VERSION_LESS 4.7))
    message(STATUS "missing: ${description}")
  endif()
endfunction()

probe("Kokkos 4.7 to 5.x, built for C++20 (https://github.com/kokkos/kokkos)" Kokkos)
probe("fmt 9 or later (libfmt-dev, fmt-devel)" fmt 9)
probe("Boost.Test (libboost-test-dev, boost-devel)" Boost CONFIG COMPONENTS unit_test_framework)
probe("CLI11 2 (libcli11-dev, cli11-devel)" CLI11)
probe("libpng 1.6 (libpng-dev, libpng-devel)" PNG 1.6.22)
probe("zlib (zlib1g-dev, zlib-devel)" ZLIB)
probe("Google Benchmark (libbenchmark-dev, google-benchmark-devel)" benchmark)

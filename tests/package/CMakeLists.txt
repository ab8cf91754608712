# A user's project, which the test `package` builds against an installed millrace.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

find_package(millrace 0.1 REQUIRED)
add_executable(smooth ../../examples/smooth.cpp)
target_link_libraries(smooth PRIVATE millrace::millrace)

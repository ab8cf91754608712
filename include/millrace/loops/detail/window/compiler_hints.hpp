#pragma once

/// \file
/// Two hints that let a compiler drop the bounds checks from a loop that runs in place.
///
/// Each tells the compiler something that is not true, so neither has a meaning in standard C++.
/// They are therefore given only to the compilers whose generated code `.ci/check-hints` examines.
/// With any other compiler, more checks remain.

/// Declares a function that records a bounds fault or an access `pure`, as it writes nothing that a
/// body can see. Without this, the possibility of the call makes g++ reload the indexing mode in
/// every iteration of a body's inner loop.
#if !defined(__clang__) && defined(__GNUC__) && __GNUC__ >= 12 && __GNUC__ <= 15
#define MILLRACE_HINT_PURE [[gnu::pure]]
#else
#define MILLRACE_HINT_PURE
#endif

/// Defined if a kernel may tell nvcc to assume that checks are off, although `device_indexing` says
/// that they are on.
#if defined(__CUDA_ARCH__) && defined(__NVCC__) && __CUDACC_VER_MAJOR__ == 13 && \
    __CUDACC_VER_MINOR__ == 0
#define MILLRACE_HINT_UNCHECKED
#endif

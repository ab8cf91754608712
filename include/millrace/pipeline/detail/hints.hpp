#pragma once

/// \file
/// Two hints that let a compiler drop the index checks from a loop in place. Each tells it
/// something that is not true, so neither has a meaning in standard C++. They are therefore given
/// only to the compilers whose generated code `.ci/check-hints` examines. With any other, more
/// checks remain.

/// Declares a function that records a fault `pure`, as it writes nothing that a body can see.
/// Otherwise the mere chance of the call makes g++ ask, in each turn of a body's inner loop,
/// whether checks are on.
#if !defined(__clang__) && defined(__GNUC__) && __GNUC__ >= 12 && __GNUC__ <= 15
#define MILLRACE_HINT_PURE [[gnu::pure]]
#else
#define MILLRACE_HINT_PURE
#endif

/// Whether a kernel may tell nvcc to assume that checks are off, though the flag says they are on.
#if defined(__CUDA_ARCH__) && defined(__NVCC__) && __CUDACC_VER_MAJOR__ == 13 && \
    __CUDACC_VER_MINOR__ == 0
#define MILLRACE_HINT_UNCHECKED
#endif

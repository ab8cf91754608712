#pragma once

/// \file
/// What a user of Kokkos Kernels has without millrace. Each is tuned, untimed, when it is made, and
/// then solves from x on, with its set-up.

#include <functional>

#include "matrices.hpp"

namespace millrace::perf {

inline constexpr double sparse_tolerance = 1e-8;

/// On the faster of the default and the native SpMV. One kernel updates x and sums the residual.
std::function<void()> kernels_jacobi(const SparseProblem& problem);

/// The default multicolour Gauss-Seidel. It is told how many sweeps it needs, and checks nothing.
std::function<void()> kernels_gauss_seidel(const SparseProblem& problem);

SparseVector inverse_diagonal(const SparseMatrix& a);

}  // namespace millrace::perf

// Jacobi and Gauss-Seidel solves with Kokkos Kernels, as baselines for the sparse solvers. Each
// function tunes its baseline, and returns a function to time, which sets up and solves from `x`.
#pragma once

#include <functional>

#include "matrices.hpp"

namespace millrace::perf {

inline constexpr double sparse_tolerance = 1e-8;

/// Jacobi, with the faster of the default and the native SpMV. One kernel updates x and sums the
/// residual.
std::function<void()> kernels_jacobi(const SparseProblem& problem);

/// The default multicolour Gauss-Seidel. It runs a number of sweeps that was found beforehand,
/// without checks for convergence.
std::function<void()> kernels_gauss_seidel(const SparseProblem& problem);

SparseVector inverse_diagonal(const SparseMatrix& a);

}  // namespace millrace::perf

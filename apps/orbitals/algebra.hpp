// The app's calls of Kokkos Kernels. Each has fixed types, as every instantiation is slow to build.
#pragma once

#include "orbitals/arrays.hpp"

namespace millrace::orbitals {

/// Computes c = alpha op(a) op(b) + beta c, where each op is "N", "T" or "C" as in BLAS.
void multiply(const char* op_a, const DeviceMatrix& a, const char* op_b, const DeviceMatrix& b,
              const DeviceMatrix& c, double alpha = 1, double beta = 0);

/// Computes the inner product of each column of `a` with the same column of `b`.
void column_dots(const DeviceMatrix& a, const DeviceMatrix& b, const DeviceArray<Complex*>& dots);

/// Replaces the lower triangle of a Hermitian matrix by the L for which L L† is that matrix.
/// \throws std::runtime_error unless it is positive definite.
void factor_cholesky(const HostMatrix& matrix);

/// Computes b = op(L)⁻¹ b for the lower triangle L of `lower`.
void solve_lower(const char* op, const HostMatrix& lower, const HostMatrix& b);

}  // namespace millrace::orbitals

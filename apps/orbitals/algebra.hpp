#pragma once

#include "orbitals/arrays.hpp"

// All calls into Kokkos Kernels, each for one set of types, as every other set is compiled anew.
namespace millrace::orbitals {

/// c = alpha op(a) op(b) + beta c, where each op is "N", "T" or "C" as in BLAS.
void multiply(const char* op_a, const DeviceMatrix& a, const char* op_b, const DeviceMatrix& b,
              const DeviceMatrix& c, double alpha = 1, double beta = 0);

/// The inner product of each column of `a` with the same column of `b`.
void column_dots(const DeviceMatrix& a, const DeviceMatrix& b, const DeviceArray<Complex*>& dots);

/// Replaces the lower triangle of a Hermitian matrix by the L for which L L† is that matrix.
/// \throws std::runtime_error unless it is positive definite.
void factor_cholesky(const HostMatrix& matrix);

/// b = op(L)⁻¹ b.
void solve_lower(const char* op, const HostMatrix& lower, const HostMatrix& b);

}  // namespace millrace::orbitals

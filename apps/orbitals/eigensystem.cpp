// Calls Eigen's eigensolver. This file includes no Kokkos header, so that nvcc never sees Eigen.
#include "orbitals/eigensystem.hpp"

// With AVX-512, g++ 12 warns of its own intrinsics where Eigen uses them.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <stdexcept>

namespace millrace::orbitals {

void find_eigenvectors(int n, const std::complex<double>* matrix, std::complex<double>* vectors) {
  // The rounding errors grow with the matrix's norm. This shift lowers it, and keeps the vectors.
  Eigen::MatrixXcd shifted = Eigen::MatrixXcd::Map(matrix, n, n);
  shifted.diagonal().array() -= shifted.diagonal().mean();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(shifted);
  if (solver.info() != Eigen::Success || !solver.eigenvalues().allFinite()) {
    throw std::runtime_error("the subspace has no finite eigenvalues");
  }
  std::copy_n(solver.eigenvectors().data(), solver.eigenvectors().size(), vectors);
}

}  // namespace millrace::orbitals

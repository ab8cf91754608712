// Calls Eigen's eigensolver. This file includes no Kokkos header, so that nvcc never sees Eigen.
#include "orbitals/eigensystem.hpp"

#include <Eigen/Eigenvalues>
#include <stdexcept>

namespace millrace::orbitals {

void find_eigenvectors(int n, const std::complex<double>* matrix, std::complex<double>* vectors) {
  // In double precision, the solver's rounding errors would set the least residual of the bands.
  using Precise = std::complex<long double>;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixX<Precise>> solver(
      Eigen::MatrixXcd::Map(matrix, n, n).cast<Precise>());
  if (solver.info() != Eigen::Success || !solver.eigenvalues().allFinite()) {
    throw std::runtime_error("the subspace has no finite eigenvalues");
  }
  Eigen::MatrixXcd::Map(vectors, n, n) = solver.eigenvectors().cast<std::complex<double>>();
}

}  // namespace millrace::orbitals

// The dense Hermitian eigenproblem of the subspace rotation, which the host solves.
#pragma once

#include <complex>

namespace millrace::orbitals {

/// Writes the orthonormal eigenvectors of a Hermitian `matrix` into the columns of `vectors`, in
/// ascending order of their eigenvalues. Both arrays are n × n and column-major.
/// \throws std::runtime_error if the matrix is not finite.
void find_eigenvectors(int n, const std::complex<double>* matrix, std::complex<double>* vectors);

}  // namespace millrace::orbitals

#pragma once

#include "orbitals/arrays.hpp"

namespace millrace::orbitals {

/// Writes the orthonormal eigenvectors of a Hermitian `matrix`, which it overwrites, into the
/// columns of `vectors`, the lowest eigenvalue first.
/// \throws std::runtime_error if the matrix is not finite.
void find_eigenvectors(const HostMatrix& matrix, const HostMatrix& vectors);

}  // namespace millrace::orbitals

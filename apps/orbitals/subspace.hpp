#pragma once

#include "orbitals/resident.hpp"

namespace millrace::orbitals {

/// Makes `psi` the orthonormal basis of the trial orbitals' span in which H is diagonal. The host
/// solves the small problem: two bands × bands matrices come from the device, and one goes back.
void rotate_subspace(const Resident& state);

}  // namespace millrace::orbitals

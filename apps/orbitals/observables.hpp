// Measures the energies and the charge of a block of orbitals on the device.
#pragma once

#include "orbitals/mapped_state.hpp"

namespace millrace::orbitals {

/// Computes `h_psi` afresh, and from it the block's energies, kinetic energies and variances.
void measure_energies(const MappedState& state, Block block);

/// Adds the block to the density and to the atoms' populations, and sets its channels' energies.
void measure_charge(const MappedState& state, Block block);

}  // namespace millrace::orbitals

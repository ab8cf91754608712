// Applies the Hamiltonian on the device. Each function takes at most one block of orbitals.
#pragma once

#include "orbitals/mapped_state.hpp"

namespace millrace::orbitals {

/// Builds the projectors and clears `Potential::box`. Call this before the other functions.
void prepare_hamiltonian(const MappedState& state);

/// Writes the orbitals' real-space values, times √volume, to `Potential::ping` as orbitals ×
/// points.
void transform_to_grid(const MappedState& state, const DeviceMatrix& orbitals);

/// Fills the `projections` and `coupled` of each species.
void project_on_atoms(const MappedState& state, const DeviceMatrix& orbitals);

/// Computes result = -∇² orbitals.
void apply_kinetic(const MappedState& state, const DeviceMatrix& orbitals,
                   const DeviceMatrix& result);

/// Computes result += V orbitals, for the local and the nonlocal potential.
void add_potential(const MappedState& state, const DeviceMatrix& orbitals,
                   const DeviceMatrix& result);

}  // namespace millrace::orbitals

#pragma once

#include "orbitals/resident.hpp"

// Each function takes at most one block of orbitals.
namespace millrace::orbitals {

/// Builds the projectors and clears the box. It comes before all other calls.
void prepare_hamiltonian(const Resident& state);

/// Leaves the orbitals' values, times the root of the volume, in `ping` as orbitals × points.
void transform_to_grid(const Resident& state, const DeviceMatrix& orbitals);

/// Fills the `projections` and `coupled` of each species.
void project_on_atoms(const Resident& state, const DeviceMatrix& orbitals);

/// result = -∇² orbitals.
void apply_kinetic(const Resident& state, const DeviceMatrix& orbitals, const DeviceMatrix& result);

/// result += V orbitals.
void add_potential(const Resident& state, const DeviceMatrix& orbitals, const DeviceMatrix& result);

}  // namespace millrace::orbitals

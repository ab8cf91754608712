// Produces the trial orbitals: random ones at the start, and improved ones at each step.
#pragma once

#include "orbitals/mapped_state.hpp"

namespace millrace::orbitals {

/// Fills the block of `trial` and `h_trial` with smooth noise that depends only on the seed, and
/// is damped at kinetic energies above `energy_scale`.
void start_randomly(const MappedState& state, Block block, Index seed, double energy_scale);

/// Fills the block of `trial` and `h_trial` with orbitals that are better than those in `psi`. Each
/// correction is orthogonal to all of `psi`, so the trial orbitals stay linearly independent.
void minimise_residuals(const MappedState& state, Block block);

}  // namespace millrace::orbitals

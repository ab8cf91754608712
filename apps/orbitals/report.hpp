#pragma once

#include "orbitals/settings.hpp"
#include "orbitals/solver.hpp"

namespace millrace::orbitals {

/// Prints the result to standard output, for people or as JSON.
void print_bands(const Settings& settings, const Basis& basis, const BandSolution& solution);

}  // namespace millrace::orbitals

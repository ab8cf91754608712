#pragma once

#include "orbitals/solver.hpp"

namespace millrace::orbitals {

/// Prints the result to standard output, for people or as JSON.
void print_bands(const Basis& basis, const BandSolution& solution, bool as_json);

}  // namespace millrace::orbitals

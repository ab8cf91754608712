// Prints the result of millrace-orbitals to standard output, as text or as JSON.
#pragma once

#include "orbitals/solver.hpp"

namespace millrace::orbitals {

void print_bands(const Basis& basis, const BandSolution& solution, bool as_json);

}  // namespace millrace::orbitals

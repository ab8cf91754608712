#pragma once

#include "qcd/experiment.hpp"
#include "qcd/settings.hpp"

namespace millrace::qcd {

/// Prints the outcome to standard output, for people or as JSON.
void print_outcome(const Settings& settings, const Lattice& lattice, const Outcome& outcome);

}  // namespace millrace::qcd

// Prints the result of millrace-qcd to standard output, as text or as JSON.
#pragma once

#include "qcd/experiment.hpp"
#include "qcd/settings.hpp"

namespace millrace::qcd {

void print_outcome(const Settings& settings, const Lattice& lattice, const Outcome& outcome);

}  // namespace millrace::qcd

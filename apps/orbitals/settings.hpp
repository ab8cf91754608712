#pragma once

#include "common/flags.hpp"
#include "orbitals/problem.hpp"

namespace millrace::orbitals {

/// The command line of millrace-orbitals.
struct Settings : apps::CommonFlags {
  BandProblem problem;
  bool report = false;
};

}  // namespace millrace::orbitals

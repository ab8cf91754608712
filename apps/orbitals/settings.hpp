#pragma once

#include "common/command_line.hpp"
#include "orbitals/problem.hpp"

namespace millrace::apps {

/// The command line of millrace-orbitals.
struct OrbitalSettings : CommonFlags {
  BandProblem problem;
  bool report = false;
};

}  // namespace millrace::apps

#pragma once

#include "common/colour_map.hpp"
#include "heat/settings.hpp"
#include "heat/simulation.hpp"

namespace millrace::heat {

struct Outcome {
  Index nx = 0;
  Index ny = 0;
  double initial_mean = 0;
  double mean = 0;
  apps::ColourScale scale;
  Index frames = 0;
  Simulated run;
};

/// Prints the result to standard output, for people or as JSON.
void print_report(const Settings& settings, const Outcome& outcome);

}  // namespace millrace::heat

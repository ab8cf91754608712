// Runs the time steps of millrace-heat, and writes frames and checkpoints on the way.
#pragma once

#include "common/usage.hpp"
#include "heat/frames.hpp"
#include "heat/plate.hpp"

namespace millrace::heat {

/// What this run of the program did. A simulation may span several runs.
struct Course {
  /// The step of the checkpoint from which the run resumed, or 0.
  Index resumed_at = 0;
  /// The time of the steps alone, without input and output.
  double seconds = 0;
  Index frames = 0;
  apps::Usage usage;
};

/// Takes the plate's remaining steps. Kokkos must be initialised.
Course take_steps(apps::World& mpi, Plate& plate, const std::optional<Frames>& frames,
                  const Settings& settings);

}  // namespace millrace::heat

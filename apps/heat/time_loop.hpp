// Runs the time steps of millrace-heat, and writes frames and checkpoints on the way.
#pragma once

#include "common/field/device_usage.hpp"
#include "heat/frames.hpp"
#include "heat/initial_state.hpp"

namespace millrace::heat {

/// What this run of the program did. A simulation may span several runs.
struct RunSummary {
  /// The step of the checkpoint from which the run resumed, or 0.
  Index resumed_at = 0;
  /// The time of the steps alone, without input and output.
  double seconds = 0;
  Index frames = 0;
  apps::DeviceUsage usage;
};

/// Takes the plate's remaining steps. Kokkos must be initialised.
RunSummary take_steps(apps::MpiSession& mpi, Plate& plate, const std::optional<Frames>& frames,
                      const Settings& settings);

}  // namespace millrace::heat

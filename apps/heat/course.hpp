#pragma once

#include "common/usage.hpp"
#include "heat/frames.hpp"
#include "heat/plate.hpp"

namespace millrace::heat {

/// What this run did of a simulation.
struct Course {
  /// The steps that a checkpoint brought.
  Index resumed_at = 0;
  /// Of the steps alone.
  double seconds = 0;
  Index frames = 0;
  apps::Usage usage;
};

/// Takes the plate's remaining steps, with frames and checkpoints. Kokkos must be running.
Course take_steps(apps::World& world, Plate& plate, const std::optional<Frames>& frames,
                  const Settings& settings);

}  // namespace millrace::heat

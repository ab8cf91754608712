// The state of a heat simulation, and how a run gets its initial state.
#pragma once

#include "common/plane.hpp"
#include "common/world.hpp"
#include "heat/settings.hpp"
#include "heat/state.hpp"

namespace millrace::heat {

/// This rank's temperatures, with their border, and the step that they have reached.
struct Plate {
  apps::Plane temperatures;
  State state;
  /// The checksum of the temperatures at step 0, which every checkpoint records.
  std::uint32_t first_checksum = 0;
};

/// Reads or makes the state that the run starts from. Throws if the run would not fit into memory.
Plate first_plate(apps::World& mpi, const Settings& settings);

/// Returns the mean of the unknowns. Throws if it is not finite.
double checked_mean(apps::World& mpi, const Plate& plate);

}  // namespace millrace::heat

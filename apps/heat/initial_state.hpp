// The state of a heat simulation, and how a run gets its initial state.
#pragma once

#include "common/field/field2d.hpp"
#include "common/mpi/mpi_session.hpp"
#include "heat/checkpoint_state.hpp"
#include "heat/settings.hpp"

namespace millrace::heat {

/// This rank's temperatures, with their border, and the step that they have reached.
struct Plate {
  apps::Field2D temperatures;
  CheckpointState state;
  /// The checksum of the temperatures at step 0, which every checkpoint records.
  std::uint32_t first_checksum = 0;
};

/// Reads or makes the state that the run starts from. Throws if the run would not fit into memory.
Plate initial_plate(apps::MpiSession& mpi, const Settings& settings);

/// Returns the mean of the unknowns. Throws if it is not finite.
double checked_mean(apps::MpiSession& mpi, const Plate& plate);

}  // namespace millrace::heat

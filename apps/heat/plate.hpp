#pragma once

#include "common/plane.hpp"
#include "common/world.hpp"
#include "heat/settings.hpp"
#include "heat/state.hpp"

namespace millrace::heat {

/// This rank's temperatures, with their border, and how far they have come.
struct Plate {
  apps::Plane temperatures;
  State state;
  /// For checkpoints.
  std::uint32_t first_checksum = 0;
};

/// Reads or makes what the run starts from. Throws if the run would not fit into memory.
Plate first_plate(apps::World& world, const Settings& settings);

/// The mean of the unknowns. Throws if it is not finite.
double checked_mean(apps::World& world, const Plate& plate);

}  // namespace millrace::heat

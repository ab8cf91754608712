#pragma once

#include "common/plane.hpp"
#include "heat/settings.hpp"

namespace millrace::heat {

/// Reads or makes the first temperatures, with their border. Throws if the run would not fit into
/// memory.
apps::Plane first_plate(const Settings& settings);

}  // namespace millrace::heat

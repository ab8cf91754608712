// Statistics of a distributed field. Each is collective, and the same for any number of ranks.
#pragma once

#include <cstdint>

#include "common/plane.hpp"
#include "common/png.hpp"
#include "common/world.hpp"

namespace millrace::apps {

/// Returns the mean of the unknowns.
double mean_of(World& mpi, const Plane& field);

/// Returns the smallest and the largest value, border included.
ColourScale range_of(World& mpi, const Plane& field);

/// Returns the CRC-32 of all values, border included.
std::uint32_t checksum_of(World& mpi, const Plane& field);

}  // namespace millrace::apps

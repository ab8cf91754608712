#pragma once

/// \file
/// Numbers about a whole grid. Each is collective, and the same however many ranks share it.

#include <cstdint>

#include "common/plane.hpp"
#include "common/png.hpp"
#include "common/world.hpp"

namespace millrace::apps {

/// Of the unknowns.
double mean_of(World& world, const Plane& plane);

/// From the least to the largest value, border included.
ColourScale range_of(World& world, const Plane& plane);

/// The CRC-32 of all values, border included.
std::uint32_t checksum_of(World& world, const Plane& plane);

}  // namespace millrace::apps

// Statistics of a distributed field. Each is collective, and the same for any number of ranks.
#pragma once

#include <cstdint>

#include "common/field/field2d.hpp"
#include "common/io/png.hpp"
#include "common/mpi/mpi_session.hpp"

namespace millrace::apps {

/// Returns the mean of the unknowns.
double mean_of(MpiSession& mpi, const Field2D& field);

/// Returns the smallest and the largest value, border included.
ColourScale range_of(MpiSession& mpi, const Field2D& field);

/// Returns the CRC-32 of all values, border included.
std::uint32_t checksum_of(MpiSession& mpi, const Field2D& field);

}  // namespace millrace::apps

#pragma once

/// \file
/// The index type and the highest array rank.

#include <cstdint>

namespace millrace {

/// The type of all loop indices, array indices and extents.
using Index = std::int64_t;

/// The highest rank of an array, as in Kokkos.
inline constexpr int max_rank = 8;

}  // namespace millrace

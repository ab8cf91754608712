#pragma once

/// \file
/// Hands out the tiles of sweeps in natural order.

#include "solvers/grid/tiling.hpp"

namespace millrace::detail::grid {

/// One pass over `field`, a diagonal of tiles at a time, as each waits for those below it.
/// Returns the changes of all its levels.
Tally run_wavefronts(const Kernels& kernels, const Domain& domain, const TimeTiles& tiles,
                     const Values& field);

/// Each thread takes its band through all `sweeps`, tile by tile, and waits for no other.
void run_bands(const Kernels& kernels, const Setting& setting, const TimeTiles& tiles,
               const Values& field, Index sweeps);

}  // namespace millrace::detail::grid

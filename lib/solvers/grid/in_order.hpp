#pragma once

/// \file
/// Hands out the leaning tiles of a pass in natural order.

#include <millrace/solvers/grid/detail/kernels.hpp>

namespace millrace::detail::grid {

/// A diagonal of tiles at a time, as each waits for those below it. Returns the changes of all
/// levels.
Tally run_wavefronts(const Kernels& kernels, const Pass& pass);

/// Each thread takes one of `bands` through all `sweeps`, tile by tile, and waits for no other.
void run_bands(const Kernels& kernels, const Pass& pass, const Tiling& bands, int sweeps);

}  // namespace millrace::detail::grid

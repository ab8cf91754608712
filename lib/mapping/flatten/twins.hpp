// Checks on twins. A twin is a converted copy of the object at one host address, so it does not
// follow a swap, and does not see writes to a plain copy of the same object.
#pragma once

#include "mapping/flatten/flatten.hpp"

namespace millrace::detail {

/// Saves the bytes of the objects in `host` for `check_not_swapped`, if they can own memory.
void remember_originals(const MappedBlock& block, Interval host);

/// \throws ArgumentError if an object in `host` now has the bytes of another, as after a swap.
void check_not_swapped(const MappedBlock& block, Interval host, Transaction& transaction);

/// \throws OverlapError if a clause maps host data that is also mapped the other way, plainly or
/// through twins, and one of the two device copies may be copied back.
void check_single_device_copy(FlattenedClauses& flat, Transaction& transaction);

}  // namespace millrace::detail

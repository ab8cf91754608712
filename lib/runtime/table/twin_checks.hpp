// Checks on twins. A twin is a converted copy of the object at one host address, so it does not
// follow a swap, and does not see writes to a plain copy of the same object.
#pragma once

#include "runtime/table/expansion.hpp"

namespace millrace::detail {

/// Saves the bytes of the objects in `host` for `check_not_swapped`, if they can own memory.
void remember_originals(const Block& block, Interval host);

/// \throws ArgumentError if an object in `host` now has the bytes of another, as after a swap.
void check_not_swapped(const Block& block, Interval host, Draft& transaction);

/// \throws OverlapError if a clause maps host data that is also mapped the other way, plainly or
/// through twins, and one of the two device copies may be copied back.
void check_one_copy(Expansion& flat, Draft& transaction);

}  // namespace millrace::detail

#pragma once

/// \file
/// A twin is a copy of the object at one address. These refuse the uses that would miss that.

#include "runtime/table/expansion.hpp"

namespace millrace::detail {

/// Keeps the bytes of some objects of a twinned block, if those tell which memory each object has.
void remember_originals(const Block& block, Interval host);

/// \throws ArgumentError if one of these objects now has the bytes that another had, as after a
/// swap.
void check_not_swapped(const Block& block, Interval host, Draft& draft);

/// \throws OverlapError if a root names the same host data both as it is and through twins, and one
/// of the two copies may come back.
void check_one_copy(Expansion& expansion, Draft& draft);

}  // namespace millrace::detail

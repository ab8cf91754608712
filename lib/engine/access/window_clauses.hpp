// Turns part of a window into a map clause, and finds the device's copy of that part.
#pragma once

#include <millrace/loops/detail/window/binding.hpp>

#include "mapping/flatten/flatten.hpp"

namespace millrace::detail {

/// A clause for the non-empty `box` of a window's array.
Clause window_clause(const WindowUse& use, const Box& box);

/// The device's copy of the elements in such a clause, once the clause has been mapped.
StridedArray device_array(const FlattenedClauses& flattened, const Root& root,
                          const Clause& clause);

}  // namespace millrace::detail

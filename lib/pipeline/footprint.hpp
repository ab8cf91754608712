// Turns part of a window into a map clause, and finds the device's copy of that part.
#pragma once

#include <millrace/pipeline/detail/binding.hpp>

#include "runtime/table/expansion.hpp"

namespace millrace::detail {

/// A clause for the non-empty `box` of a window's array.
Clause clause_for(const Use& use, const Box& box);

/// The device's copy of the elements in such a clause, once the clause has been mapped.
StridedArray device_array(const Expansion& flattened, const Root& root, const Clause& clause);

}  // namespace millrace::detail

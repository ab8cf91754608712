#pragma once

/// \file
/// The part of a window that some iterations touch, in the terms of the table of mapped data.

#include <millrace/pipeline/detail/binding.hpp>

#include "runtime/table/expansion.hpp"

namespace millrace::detail {

/// A clause for the non-empty `box` of a window's array.
Clause clause_for(const Use& use, const Box& box);

/// Where the device has what such a clause names.
StridedArray device_array(const Expansion& expansion, const Root& root, const Clause& clause);

}  // namespace millrace::detail

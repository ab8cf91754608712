// Picks the integers out of a loop's body, since they may decide which elements it touches.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/access/stage.hpp"

namespace millrace::detail {

/// The body in words of 32 bits, with 0 for those that seem to be real numbers or the addresses of
/// its Views. `is_ignored` gets the same size, and is set for each word that is half of a
/// double, since in a later call that may look like an integer.
std::vector<std::uint32_t> captured_integers(const Stage& stage, std::vector<bool>& is_ignored);

}  // namespace millrace::detail
